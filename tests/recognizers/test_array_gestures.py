import json
import subprocess
import sys
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest

from rfinput.actions import Key, Move, Text
from rfinput.config.store import load_profile
from rfinput.enrollment.calibration import calibrate_profile
from rfinput.errors import CalibrationError, ProfileError
from rfinput.events import Gesture, Manipulation
from rfinput.io.example_store import Examples
from rfinput.pipeline.pipeline import Pipeline
from rfinput.pipeline.ranking import rank_samples
from rfinput.pipeline.training import build_recognizers
from rfinput.samples import Kind
from rfinput.settings import Settings
from rfinput_backends.simulators.rfid import array_motions
from rfinput_backends.simulators.rfid.array import ArraySubject, run_array_calibration
from rfinput_backends.simulators.rfid.array_scene import ArrayScene, Sheet
from rfinput_backends.simulators.rfid.radio import Conditions, Radio
from rfinput_backends.simulators.rfid.reflector_scene import ReflectorScene
from rfinput_recognizers.front_ends.tag_array.front_end import TagArrayFrontEnd
from rfinput_recognizers.front_ends.tag_array.patch import SIGNAL_SIZE, WINDOW_FRAME_COUNT, PatchExtractor
from rfinput_recognizers.front_ends.tag_array.sheet import render_sheet_svg
from tests.support.array_takes import (
    count_followed_strokes,
    generate_gesture_movements,
    measure_pair_fractions,
    simulate_takes,
)
from tests.support.class_recall import assert_class_recall, count_correct
from training.tag_array.sessions import SimulatedRoom

SEED = 3_000_000
GRIP = array_motions.GripParameters(np.array([0.01, -0.05, 0.1]), 0.016, 0.8)
CIRCLE_M = 0.045 * np.exp(2j * np.pi * array_motions.compute_min_jerk_progress(2))


def create_room(sheet=None, **conditions):
    return SimulatedRoom.create_calibrated(sheet or Sheet(), Conditions(**conditions), SEED)


def create_recognizers(room, **settings):
    return build_recognizers(
        load_profile("rfid-array", {"front_end.tag_array": room.settings, **settings}), Kind.TAG_READS
    )


def collect_events(room, reads, event_type, **settings):
    return [
        event for event in Pipeline(create_recognizers(room, **settings)).replay(reads) if isinstance(event, event_type)
    ]


def simulate_reads(room, movement):
    [simulate_take] = simulate_takes([("", movement)], room, 0)
    return simulate_take.reads


def simulate_drawing(room, path_m):
    return simulate_reads(room, array_motions.build_pointing_joints(path_m, GRIP, np.random.default_rng(0)))


def simulate_gesture(room, name):
    return simulate_reads(
        room, array_motions.generate_gesture(name, 2, GRIP, room.sheet.half_size_m, np.random.default_rng(1))
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("sheet", "conditions"),
    [
        (Sheet(), {"hopping": False}),
        (Sheet(), {"reads_per_s": 200}),
        (Sheet(), {"hopping": False, "phase_sign": -1}),
        (Sheet(4, 4), {}),
        (Sheet(6, 10, 0.033), {"reads_per_s": 600}),
    ],
)
def test_finger_is_tracked_for_each_sheet_and_reader_setting(sheet, conditions):
    room = create_room(sheet, **conditions)
    observations = create_recognizers(room).factory.observe_samples(simulate_drawing(room, CIRCLE_M))
    trace_m = np.array([complex(*observation.centre[:2]) for observation in observations if observation.centre])
    assert np.median(np.abs(np.abs(trace_m) - 0.045)) < 0.01
    assert np.angle(trace_m[1:] / trace_m[:-1]).sum() == pytest.approx(2 * np.pi, abs=1)
    assert not observations[0].contacts and not observations[-1].contacts


@pytest.mark.slow
def test_each_gesture_of_new_subjects_ranks_first():
    results = []
    for index in range(5):
        room = SimulatedRoom.create_calibrated(Sheet(), Conditions(), SEED + index)
        recognizers = create_recognizers(room)
        for take in simulate_takes(generate_gesture_movements(2, SEED + index), room, index):
            results.append((take.label, rank_samples(recognizers, take.reads).candidates[0].gesture == take.label))
    assert_class_recall(results, array_motions.GESTURES, 0.8)
    assert count_correct(results) >= 0.9 * len(results)


@pytest.mark.slow
def test_gestures_at_3_cm_are_detected_in_scene_absent_from_training():
    results = []
    for seed in range(SEED, SEED + 4):
        room = SimulatedRoom.create_calibrated(Sheet(), Conditions(), seed, ReflectorScene)
        random, grip = np.random.default_rng(seed), replace(GRIP, height_m=0.03)
        movements = [
            (name, array_motions.generate_gesture(name, 2, grip, room.sheet.half_size_m, random))
            for name in array_motions.GESTURES
        ]
        for take in simulate_takes(movements, room, seed):
            results.append([event.name for event in collect_events(room, take.reads, Gesture)] == [take.label])
    assert sum(results) >= 0.8 * len(results)


@pytest.mark.parametrize("shape", [(3, 3), (5, 7), (12, 20)])
def test_patch_signal_is_invariant_to_phase_and_scale_of_reflection(shape):
    random, extractor = np.random.default_rng(0), PatchExtractor(*shape)
    reflections = random.normal(size=(WINDOW_FRAME_COUNT, 2, *shape, 2)) @ [1, 1j]

    def extract_signal(factor):
        newest, mean = (factor * reflections).swapaxes(0, 1)
        frames = np.stack([newest.real, newest.imag, mean.real, mean.imag, np.ones(newest.shape)], axis=1)
        patches, centres = extractor.extract_patches(frames.astype(np.float32))
        return np.append(patches[0, : 2 * SIGNAL_SIZE], centres)

    assert extract_signal(3 * np.exp(2j)) == pytest.approx(extract_signal(1), abs=0.02)


def test_swipe_presses_its_keys_once():
    room = create_room()
    keys = collect_events(room, simulate_gesture(room, "swipe_left"), Key)
    assert [key.down for key in keys] == [True, True, False, False]


@pytest.mark.parametrize("shift_rad", [0, 1.2])
def test_empty_scene_emits_no_gesture_despite_phase_shift(shift_rad):
    room = create_room()
    reads = [
        replace(read, phase_rad=read.phase_rad + shift_rad) for read in room.radio.generate_tag_reads(room.radio.t + 25)
    ]
    assert not collect_events(room, reads, Gesture)
    observations = create_recognizers(room).factory.observe_samples(reads)
    assert not any(observation.contacts for observation in observations[-100:])


def test_contacts_expire_when_only_stray_tags_are_read():
    room = create_room(stray_tag_count=20)
    reads = simulate_drawing(room, CIRCLE_M)
    cut_t = reads[len(reads) // 2].t
    observations = create_recognizers(room).factory.observe_samples(
        read for read in reads if read.t < cut_t or read.epc not in room.scene.epcs
    )
    assert cut_t < max(observation.t for observation in observations if observation.contacts) < cut_t + 0.5


def test_trace_types_letter():
    room = create_room()
    z_m = np.interp(
        array_motions.compute_min_jerk_progress(2),
        [0, 0.3, 0.7, 1],
        [-0.05 + 0.05j, 0.05 + 0.05j, -0.05 - 0.05j, 0.05 - 0.05j],
    )
    events = collect_events(room, simulate_drawing(room, z_m), Text, recognizers=["letters"])
    assert [event.text for event in events] == ["z"]


@pytest.mark.slow
@pytest.mark.parametrize("scene_type", [ArrayScene, ReflectorScene])
def test_near_palm_is_not_reported_as_second_finger(scene_type):
    rooms = [measure_pair_fractions(scene_type, SEED + index, is_palm_near=True) for index in range(3)]
    assert np.mean([room["stroke"] for room in rooms]) < 0.15
    assert np.mean([room["rotation"] for room in rooms]) > 0.5


@pytest.mark.slow
def test_pointer_follows_strokes_with_near_palm_in_scene_absent_from_training():
    rooms = [SimulatedRoom.create_calibrated(Sheet(), Conditions(), SEED + index, ReflectorScene) for index in range(3)]
    assert sum(count_followed_strokes(room, 3, 0.02, SEED + index) for index, room in enumerate(rooms)) >= 8


def test_trace_moves_pointer():
    room = create_room()
    line_m = 0.12 * (array_motions.compute_min_jerk_progress(1.5) - 0.5) + 0j
    moves = collect_events(room, simulate_drawing(room, line_m), Move, recognizers=["pointer"])
    assert sum(move.dx_px for move in moves) > 3 * abs(sum(move.dy_px for move in moves)) > 0


def test_rotation_emits_continuous_manipulations():
    room = create_room()
    fingers_m = 0.045 * np.exp(1.2j * array_motions.compute_min_jerk_progress(1.5))[:, None] * [1, -1]
    movement = array_motions.build_hand_joints(0 * fingers_m[:, 0], fingers_m, GRIP, np.random.default_rng(0))
    reads = simulate_reads(room, np.concatenate([movement[[0] * 40], movement, movement[[-1] * 40]]))
    rotations_deg = [step.rotation_deg for step in collect_events(room, reads, Manipulation, recognizers=["touch"])]
    assert len(rotations_deg) > 5 and max(rotations_deg) == pytest.approx(69, abs=30)


@pytest.mark.parametrize("sheet", [Sheet(), Sheet(3, 4)])
def test_calibration_finds_tag_layout_among_stray_tags(sheet):
    scene, size = ArrayScene(sheet, SEED), {"rows": sheet.rows, "columns": sheet.columns}
    settings = run_array_calibration(
        Radio(scene, Conditions(stray_tag_count=4), SEED), scene, ArraySubject(sheet, SEED), size
    )
    assert settings["tags"] == scene.epcs


def test_calibration_reports_missing_or_untouched_tags():
    scene, subject = ArrayScene(Sheet(), SEED), ArraySubject(Sheet(), SEED)
    with pytest.raises(CalibrationError, match="need 42"):
        run_array_calibration(Radio(scene, Conditions(), SEED), scene, subject, {"rows": 6})
    subject.generate_motion = lambda name: array_motions.build_rest_joints(array_motions.REST_POSITION_M, 1)
    with pytest.raises(CalibrationError, match="row 1"):
        run_array_calibration(Radio(scene, Conditions(), SEED), scene, subject, {})


@pytest.mark.slow
def test_guided_calibration_of_new_profile_recognizes_gestures():
    scene, subject = ArrayScene(Sheet(), SEED), ArraySubject(Sheet(), SEED)
    radio = Radio(scene, Conditions(), SEED)
    guide = calibrate_profile(
        lambda settings: load_profile("rfid-array", settings), Kind.TAG_READS, lambda feedback: None
    )
    prompt = next(guide)
    with pytest.raises(StopIteration) as stop:
        while True:
            scene.set_movement(radio.t, subject.generate_motion(prompt.act))
            prompt = guide.send(radio.generate_tag_reads(radio.t + prompt.seconds))
    assert stop.value.value.checked_count == 6
    assert stop.value.value.recognized_count == 6


def test_user_gestures_can_be_enrolled():
    room, random = create_room(), np.random.default_rng(0)
    paths_m = {"ring": CIRCLE_M, "down": 0.1j * (0.5 - array_motions.compute_min_jerk_progress(1))}

    def simulate_take(name):
        return simulate_reads(
            room, array_motions.build_pointing_joints(paths_m[name] * random.uniform(0.85, 1.15), GRIP, random)
        )

    examples = Examples(Kind.TAG_READS, {name: [simulate_take(name) for _ in range(3)] for name in paths_m})
    profile = load_profile("rfid-array", {"front_end.tag_array": room.settings})
    recognizers = build_recognizers(profile, Kind.TAG_READS, examples)
    for name in paths_m:
        events = Pipeline(recognizers).replay(simulate_take(name))
        assert [event.name for event in events if isinstance(event, Gesture)] == [name]


def test_uncalibrated_sheet_raises_profile_error():
    with pytest.raises(ProfileError, match="rfinput calibrate"):
        TagArrayFrontEnd(Settings(), with_features=False).observe(
            Radio(ArrayScene(Sheet(), 0), Conditions()).generate_tag_reads(1)[0]
        )


def test_sheet_svg_is_to_scale_with_perpendicular_neighbors():
    svg = ElementTree.fromstring(render_sheet_svg(Settings({"rows": 3, "columns": 6, "pitch_m": 0.04})))
    assert (svg.get("width"), svg.get("viewBox").split()[2]) == ("260mm", "260")
    tags = [group.get("transform") for group in svg.iter() if group.get("transform")]
    assert len(tags) == 18
    assert [tags[0], tags[1], tags[6]] == [
        *("translate(30 30) rotate(0)", "translate(70 30) rotate(90)", "translate(30 70) rotate(90)")
    ]


@pytest.mark.slow
def test_demo_emits_all_six_gestures_through_llrp_backend():
    command = [sys.executable, "-m", "rfinput", "demo", "--sensor", "rfid-array", "--fast", "--output", "json"]
    lines = map(json.loads, subprocess.run(command, capture_output=True, check=True, text=True).stdout.splitlines())
    assert [line["name"] for line in lines if line["type"] == "gesture"] == list(array_motions.GESTURES)
