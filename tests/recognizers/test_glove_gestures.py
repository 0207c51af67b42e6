"""Glove gestures, from the simulated reads of three antennas to events."""

import json
from dataclasses import replace

import numpy as np
import pytest

from rfinput.actions import Move
from rfinput.cli import main
from rfinput.config.store import load_profile
from rfinput.enrollment.calibration import calibrate_profile
from rfinput.errors import CalibrationError, ProfileError
from rfinput.events import Gesture
from rfinput.io.example_store import BACKGROUND, Examples
from rfinput.pipeline.pipeline import Pipeline
from rfinput.pipeline.training import build_recognizers
from rfinput.samples import Kind, Tick
from rfinput.settings import Settings
from rfinput_backends.simulators.rfid import glove_motions
from rfinput_backends.simulators.rfid.fingertip_motions import generate_fingertip_gesture
from rfinput_backends.simulators.rfid.glove import GloveSubject
from rfinput_backends.simulators.rfid.glove_motions import FLEXIONS, GESTURES, X, Y, interpolate_postures
from rfinput_backends.simulators.rfid.radio import Conditions
from rfinput_backends.simulators.rfid.scalar_glove_scene import ScalarGloveScene
from rfinput_recognizers.front_ends.glove.front_end import GloveFrontEnd


@pytest.fixture
def subject():
    subject = GloveSubject(Conditions(pauses_per_s=0), seed=7)
    assert subject.can_calibrate()
    return subject


def create_recognizers(subject, takes=None, **settings):
    profile = load_profile("rfid-glove", {"front_end.glove": subject.calibration, **settings})
    return build_recognizers(profile, Kind.TAG_READS, Examples(Kind.TAG_READS, takes or {}))


def detect_names(recognizers, reads):
    return [event.name for event in Pipeline(recognizers).replay(reads) if isinstance(event, Gesture)]


def simulate_movement(subject, *steps):
    """Each step is a duration in seconds, an index into the posture, and an offset from the relaxed posture."""
    relaxed, keyframes = subject.subject_parameters.rest_posture, []
    for duration_s, posture_index, offset in steps:
        keyframes.append((duration_s, relaxed.copy()))
        keyframes[-1][1][posture_index] += offset
    return subject.record_movement(
        subject.compute_joints(interpolate_postures(relaxed, (0.7, relaxed), *keyframes, (0.6, keyframes[-1][1])))
    )


def run_guide(guide, respond):
    prompt = next(guide)
    while True:
        try:
            prompt = guide.send(respond(prompt))
        except StopIteration as stop:
            return stop.value


@pytest.mark.slow
def test_demo_emits_exactly_the_eight_gestures(capsys):
    assert not main(["demo", "--sensor", "rfid-glove", "--fast", "--output", "json"])
    lines = map(json.loads, capsys.readouterr().out.splitlines())
    assert [line["name"] for line in lines if line["type"] == "gesture"] == list(GESTURES)


@pytest.mark.parametrize(
    "conditions", [Conditions(hopping=False, phase_sign=-1), Conditions(phase_sign=-1), Conditions(reads_per_s=200)]
)
def test_calibration_finds_fingers_antennas_and_phase_sign(conditions):
    subject = GloveSubject(conditions, seed=3)
    calibration = subject.calibration
    assert calibration["fingers"] == subject.scene.epcs
    antenna_positions = list(calibration["antennas"].values())
    assert np.sign(antenna_positions).tolist() == np.sign(subject.scene.antennas_m[:, ::2]).tolist()
    assert calibration["height_m"] == pytest.approx(subject.scene.height_m, rel=0.25)
    assert calibration["still"]["phase_sign"] == conditions.phase_sign


def test_guided_calibration_recognizes_all_gestures(subject):
    guide = calibrate_profile(
        lambda settings: load_profile("rfid-glove", settings), Kind.TAG_READS, lambda feedback: None
    )
    result = run_guide(
        guide, lambda prompt: subject.record_movement(subject.generate_motion(prompt.act), prompt.seconds)
    )
    assert (result.recognized_count, result.checked_count) == (8, 8)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("skipped", "error_message"),
    [("finger 3", "middle finger"), ("up", "not seen to rise"), ("away", "fit no mounting")],
)
def test_calibration_reports_skipped_step(subject, skipped, error_message):
    def simulate_response(prompt):
        return subject.record_movement(
            subject.generate_motion("still" if prompt.act == skipped else prompt.act), prompt.seconds
        )

    with pytest.raises(CalibrationError, match=error_message):
        run_guide(GloveFrontEnd(Settings(), with_features=False).calibration(), simulate_response)


def test_calibration_reports_missing_antenna(subject):
    reads = [read for read in subject.record_movement(subject.generate_motion("still")) if read.antenna != 2]
    with pytest.raises(CalibrationError, match=r"three antennas.*\[1, 3\]"):
        run_guide(GloveFrontEnd(Settings(), with_features=False).calibration(), lambda prompt: reads)


def test_uncalibrated_glove_raises_profile_error(subject):
    front_end = GloveFrontEnd(Settings(), with_features=False)
    assert front_end.observe(Tick(0.0)).contacts == ()
    with pytest.raises(ProfileError, match="rfinput calibrate"):
        front_end.observe(subject.record_movement(subject.generate_motion("rest"))[0])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("key", "value", "error_message"),
    [
        ("fingers", ["A", "B"], "five different tags"),
        ("fingers", list("ABCDE"), "every finger's tag"),
        ("antennas", {"1": [0, 0], "2": [0.3, 0]}, "three ports"),
        ("antennas", {"1": [0, 0], "2": [0.3, 0], "3": [0.6, 0]}, "one line"),
    ],
)
def test_invalid_calibration_raises_profile_error(subject, key, value, error_message):
    with pytest.raises(ProfileError, match=error_message):
        GloveFrontEnd(Settings({**subject.calibration, key: value}), with_features=False)


@pytest.mark.slow
@pytest.mark.parametrize(("axis", "sign"), [(X, 1), (X, -1), (Y, 1), (Y, -1)])
def test_pointer_follows_hand(subject, axis, sign):
    pipeline = Pipeline(create_recognizers(subject, recognizers=["pointer", "glove_gestures"]))
    events = pipeline.replay(simulate_movement(subject, (1.5, axis, 0.15 * sign)))
    right, down = np.sum([(event.dx_px, event.dy_px) for event in events if isinstance(event, Move)], axis=0)
    along, across = (right, down) if axis == X else (-down, right)
    assert along * sign > max(300, 2.5 * abs(across))


def test_rest_and_slow_movement_emit_no_gesture(subject):
    reads = subject.record_movement(subject.generate_motion("still")) + simulate_movement(
        subject, (2.5, X, 0.3), (2.5, X, 0), (0.5, Y, 0.2), (0.5, Y, 0)
    )
    assert detect_names(create_recognizers(subject), reads) == []


@pytest.mark.parametrize("name", ["zoom_in", "zoom_out"])
def test_zoom_with_all_fingertips_is_recognized(subject, name):
    recognizers = create_recognizers(subject)
    for _ in range(3):
        joints = generate_fingertip_gesture(name, replace(subject.fingertip_style, zoom_finger_count=5), subject.random)
        reads = subject.record_movement(np.pad(joints, ((50, 35), (0, 0), (0, 0)), mode="edge"))
        assert detect_names(recognizers, reads) == [name]


def test_fingertip_gestures_are_recognized_in_scalar_scene():
    subject = GloveSubject(Conditions(pauses_per_s=0), 7, ScalarGloveScene(7))
    recognizers = create_recognizers(subject)
    for name in GESTURES:
        joints = generate_fingertip_gesture(name, subject.fingertip_style, subject.random)
        reads = subject.record_movement(np.pad(joints, ((50, 35), (0, 0), (0, 0)), mode="edge"))
        assert detect_names(recognizers, reads) == [name]


@pytest.mark.slow
@pytest.mark.parametrize("wind_up_s", [1.1, 1.3, 1.5])
def test_slow_wind_up_does_not_reverse_swipe(subject, wind_up_s):
    recognizers = create_recognizers(subject)
    for pause_s in (0.1, 0.3, 0.5):
        reads = simulate_movement(subject, (wind_up_s, X, -0.22), (pause_s, X, -0.22), (0.4, X, 0.05))
        assert detect_names(recognizers, reads) == ["swipe_right"]


def test_swipe_with_read_gap_emits_no_gesture(subject):
    recognizers, reads = create_recognizers(subject), simulate_movement(subject, (0.5, X, 0.3), (1.0, X, 0.3))
    assert detect_names(recognizers, reads) == ["swipe_right"]
    assert detect_names(recognizers, [read for read in reads if not 1.1 < read.t - reads[0].t < 1.8]) == []


@pytest.mark.slow
@pytest.mark.parametrize("name", GESTURES)
def test_stream_starting_mid_gesture_emits_no_wrong_gesture_and_detects_next(subject, name):
    recognizers = create_recognizers(subject)
    first, second = (
        subject.record_movement(subject.generate_motion(name)),
        subject.record_movement(subject.generate_motion("zoom_in")),
    )
    assert detect_names(recognizers, first + second) == [name, "zoom_in"]
    step = len(first) // 3
    for start in range(step, len(first), step):
        assert detect_names(recognizers, first[start:] + second) in ([name, "zoom_in"], ["zoom_in"])


def test_gesture_tolerates_missing_link_and_nan_phases(subject):
    missing_link = (subject.scene.epcs[1], 2)
    reads = [
        replace(read, phase_rad=np.nan) if index % 20 == 0 else read
        for index, read in enumerate(subject.record_movement(subject.generate_motion("zoom_in")))
        if (read.epc, read.antenna) != missing_link
    ]
    assert detect_names(create_recognizers(subject), reads) == ["zoom_in"]


@pytest.mark.slow
def test_enrolled_gestures_tolerate_translation_and_yaw(subject):
    names = ("zoom_in", "zoom_out", "rotate_left", "flick")

    def simulate_take(name):
        postures = glove_motions.generate_gesture(name, subject.subject_parameters, subject.random)
        return subject.record_movement(subject.compute_joints(np.pad(postures, ((35, 35), (0, 0)), mode="edge")))

    recognizers = create_recognizers(subject, {name: [simulate_take(name) for _ in range(3)] for name in names})
    subject.subject_parameters.rest_posture[[X, glove_motions.YAW]] += 0.5, 0.3
    assert [detect_names(recognizers, subject.record_movement(subject.generate_motion(name))) for name in names] == [
        [name] for name in names
    ]


@pytest.mark.slow
@pytest.mark.parametrize(("name", "expected_for_flick"), [("flick", []), ("nod", ["flick"])])
def test_movement_can_be_enrolled_under_builtin_or_new_name(subject, name, expected_for_flick):
    def simulate_nod():
        return simulate_movement(subject, (0.3, Y, -0.1), (0.3, Y, 0))

    recognizers = create_recognizers(subject, {name: [simulate_nod() for _ in range(4)]})
    assert detect_names(recognizers, simulate_nod()) == [name]
    assert detect_names(recognizers, subject.record_movement(subject.generate_motion("flick"))) == expected_for_flick


def test_background_example_suppresses_gesture(subject):
    def simulate_finger_stretch():
        return simulate_movement(subject, (0.4, FLEXIONS, [0.3, -0.6, -0.6, -0.3, 0]))

    assert detect_names(create_recognizers(subject), simulate_finger_stretch()) == ["zoom_in"]
    recognizers = create_recognizers(subject, {BACKGROUND: [simulate_finger_stretch(), simulate_finger_stretch()]})
    assert detect_names(recognizers, simulate_finger_stretch()) == []


def test_left_hand_setting_mirrors_templates(subject):
    recognizers = create_recognizers(subject, **{"recognizer.glove_gestures.left_hand": True})
    for name, mirrored in (("rotate_left", "rotate_right"), ("swipe_left", "swipe_right"), ("zoom_in", "zoom_in")):
        assert detect_names(recognizers, subject.record_movement(subject.generate_motion(name) * [-1, 1, 1])) == [
            mirrored
        ]


def test_front_end_stages_have_finite_values(subject):
    front_end = create_recognizers(subject).factory.create_front_end()
    for read in subject.record_movement(subject.generate_motion("rest")):
        front_end.observe(read)
    assert [np.isfinite(stage.values).all() for stage in front_end.stages()] == [True] * 4


def test_observations_continue_while_only_stray_tags_are_read(subject):
    front_end, reads = (
        create_recognizers(subject).factory.create_front_end(),
        subject.record_movement(subject.generate_motion("still"), 3),
    )
    received = [read for read in reads if read.t < reads[0].t + 1 or read.epc not in subject.scene.epcs]
    observations = list(filter(None, map(front_end.observe, received)))
    assert np.diff([observation.t for observation in observations]).max() < 0.2
    assert observations[-1].t > reads[0].t + 2.8
    assert observations[-1].contacts == ()
    assert any(observation.contacts for observation in observations)


def test_reach_box_recentres_on_resting_hand(subject):
    observations = create_recognizers(subject).factory.observe_samples(
        simulate_movement(subject, (1.5, X, 0.35), (3.0, X, 0.35))
    )
    x_m = [observation.contacts[0].x for observation in observations if observation.contacts]
    assert max(x_m) == 0.25
    assert abs(x_m[-1]) < 0.06
