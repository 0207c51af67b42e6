"""Fitting never keeps the daemon from starting or stopping."""

import threading
from contextlib import contextmanager

from rfinput import daemon as daemon_module
from rfinput.config.store import create_profile
from rfinput.daemon import Daemon
from rfinput.enrollment.gesture_editor import save_examples
from rfinput.io.example_store import BACKGROUND, Examples
from rfinput.samples import Kind
from rfinput_recognizers.enrolled import classifier, hand_model
from tests.support.articulated_hand import ArticulatedHand
from tests.support.driver_process import find_free_udp_port
from tests.support.polling import DEFAULT_TIMEOUT_S, wait_until


@contextmanager
def run_daemon():
    daemon = Daemon("mine", {"sensor": {"backend": "tuio", "port": find_free_udp_port()}}, outputs=[])
    thread = threading.Thread(target=daemon.serve, daemon=True)
    thread.start()
    try:
        yield daemon
    finally:
        daemon.stop()
        thread.join(DEFAULT_TIMEOUT_S)
    assert not thread.is_alive()


def get_completeness(daemon):
    return [driver.pipeline.recognizers.has_stream_models for driver in daemon.drivers.values()]


def test_driver_runs_while_a_missing_model_is_fitted_and_then_starts_from_the_cache(monkeypatch):
    monkeypatch.setattr(classifier, "WINDOW_COUNT", classifier.CHUNK_SIZE)
    monkeypatch.setattr(classifier, "TRAINING_STEP_COUNT", 5)
    may_fit, fit_calls = threading.Event(), []

    def fit_when_allowed(*arguments):
        fit_calls.append(may_fit.wait())
        return classifier.fit_classifier(*arguments)

    monkeypatch.setattr(hand_model, "fit_classifier", fit_when_allowed)
    take = ArticulatedHand("flat").add_rest(0.5).add_move(0.4, x=0.2).add_rest().create_frames()
    background = ArticulatedHand("relaxed", 25).add_move(16, x=0.3).create_frames()
    save_examples("mine", Examples(Kind.CONTACTS, {"push": [take], BACKGROUND: [background]}))
    with run_daemon() as daemon:
        assert wait_until(lambda: get_completeness(daemon), "the driver") == [False]
        (driver,) = daemon.drivers.values()
        pipeline = driver.pipeline
        may_fit.set()
        wait_until(lambda: get_completeness(daemon) == [True], "the fitted model")
        assert driver.pipeline is pipeline
    with run_daemon() as daemon:
        assert wait_until(lambda: get_completeness(daemon), "the driver") == [True]
    assert len(fit_calls) == 1


def test_daemon_stops_during_its_first_load(monkeypatch):
    create_profile("mine", b"")
    has_started, may_finish = threading.Event(), threading.Event()
    monkeypatch.setattr(daemon_module, "prepare_profile", lambda *_, **__: has_started.set() or may_finish.wait())
    try:
        with run_daemon() as daemon:
            assert has_started.wait(DEFAULT_TIMEOUT_S)
        assert not daemon.drivers
    finally:
        may_finish.set()
