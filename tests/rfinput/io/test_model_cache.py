"""The cache of fitted models: when it is used, when it is rebuilt, and what it can hold."""

import shutil

import numpy as np
import pytest

from rfinput.config.store import load_profile
from rfinput.enrollment.gesture_editor import save_examples
from rfinput.errors import ProfileError
from rfinput.events import Candidate
from rfinput.io.example_store import BACKGROUND, Examples
from rfinput.io.model_cache import FileModelCache
from rfinput.io.object_codec import decode_object, encode_object
from rfinput.observations import Quantity, View
from rfinput.pipeline import caching
from rfinput.pipeline.factory import PipelineFactory
from rfinput.pipeline.pipeline import Pipeline
from rfinput.pipeline.training import build_recognizers
from rfinput.samples import Kind
from tests.support.articulated_hand import ArticulatedHand, create_pose_examples
from tests.support.synthetic_hand import SyntheticHand, get_gesture_names


def create_stroke(displacement, seed=0):
    return SyntheticHand(seed=seed).add_rest().add_move(displacement).add_rest().samples


@pytest.fixture
def cache_directory():
    takes = {"next": [create_stroke(0.25)], BACKGROUND: [create_stroke(-0.25)], **create_pose_examples("two").takes}
    save_examples("mine", Examples(Kind.CONTACTS, takes))
    return load_profile("mine").examples_directory / "cache"


@pytest.fixture
def start_driver(monkeypatch):
    """Return a function that builds the recognizers, and returns their events and whether any take was processed."""
    observed_takes, observe_samples = [], PipelineFactory.observe_samples
    monkeypatch.setattr(
        PipelineFactory, "observe_samples", lambda *arguments: observed_takes.append(1) or observe_samples(*arguments)
    )
    pose = ArticulatedHand("relaxed").add_rest().add_move(0.3, "two").add_rest(1).create_frames()
    streams = [create_stroke(0.27, 1), create_stroke(-0.25, 1), create_stroke(0.25j, 1), pose]

    def start(**overrides):
        observed_takes.clear()
        recognizers = build_recognizers(load_profile("mine", {"recognizers": ["motions"], **overrides}), Kind.CONTACTS)
        return [event for samples in streams for event in Pipeline(recognizers).replay(samples)], bool(observed_takes)

    return start


@pytest.mark.usefixtures("cache_directory")
def test_second_start_reads_no_take_and_gives_the_same_events(start_driver):
    events, has_fitted = start_driver()
    assert has_fitted
    assert get_gesture_names(events) == ["next", "swipe_up", "two"]
    assert start_driver() == (events, False)


@pytest.mark.parametrize(
    "damage", [lambda _: b"", lambda content: content[:-1], lambda content: content[:-9] + b"\xa5" + content[-8:]]
)
def test_damaged_models_are_rebuilt(damage, cache_directory, start_driver):
    events, _ = start_driver()
    for path in cache_directory.iterdir():
        path.write_bytes(damage(path.read_bytes()))
    assert [start_driver(), start_driver()] == [(events, True), (events, False)]


@pytest.mark.parametrize("change", ["takes", "code"])
def test_change_replaces_the_models(change, cache_directory, start_driver, monkeypatch):
    start_driver()
    old_paths = set(cache_directory.iterdir())
    if change == "takes":
        save_examples("mine", Examples(Kind.CONTACTS, {"next": [create_stroke(0.25j)]}), replace=True)
    else:
        monkeypatch.setattr(caching, "_compute_code_key", lambda _: "upgraded")
    events, has_fitted = start_driver()
    assert has_fitted
    assert get_gesture_names(events)[1] == ("next" if change == "takes" else "swipe_up")
    assert not old_paths & set(cache_directory.iterdir())


@pytest.mark.usefixtures("cache_directory")
def test_sensitivity_applies_to_cached_models_and_both_settings_stay_cached(start_driver):
    events, _ = start_driver()
    assert "next" not in get_gesture_names(start_driver(sensitivity={"next": 0})[0])
    assert start_driver() == (events, False)


def test_missing_take_is_reported_despite_the_cache(cache_directory, start_driver):
    start_driver()
    next(cache_directory.parent.glob("*.rfi")).unlink()
    with pytest.raises(ProfileError, match="is missing"):
        start_driver()


def test_unwritable_cache_only_warns(cache_directory, start_driver, caplog):
    events, _ = start_driver()
    shutil.rmtree(cache_directory)
    cache_directory.touch()
    assert start_driver() == (events, True)
    assert "cannot cache" in caplog.text


def test_models_survive_encoding():
    types = (Candidate, Quantity, View)
    plain = {"名": (1, 2.5, None), 3: [frozenset("ab"), Candidate("a", 0.5), View.MEAN, np.float32(2)]}
    array = np.arange(6, dtype=np.float32).reshape(2, 3).T
    quantity = Quantity("x", 1, {View.LEVEL: 2})
    decoded_plain, decoded_array, decoded_quantity = decode_object(
        encode_object([plain, array, quantity], types), types
    )
    assert decoded_plain == plain
    np.testing.assert_array_equal(decoded_array, array, strict=True)
    assert decoded_quantity.trust == quantity.trust


def test_unlisted_class_is_neither_saved_nor_loaded(tmp_path):
    cache = FileModelCache(tmp_path, "key")
    with pytest.raises(TypeError, match="Candidate"):
        cache.save_model("model", Candidate("a", 1))
    cache.save_model("model", Candidate("a", 1), [Candidate])
    assert cache.load_model("model") is None
    assert cache.load_model("model", [Candidate]) == Candidate("a", 1)
