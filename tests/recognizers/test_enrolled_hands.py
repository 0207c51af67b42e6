"""Enrolled poses, gestures inside constant movement, the model's cache, and examples beside built-in gestures."""

from dataclasses import replace

import numpy as np
import pytest

from rfinput.actions import Key
from rfinput.contracts import RecognizerSetup
from rfinput.events import Status
from rfinput.io.example_store import Examples
from rfinput.io.model_cache import FileModelCache
from rfinput.samples import Kind
from rfinput_recognizers.enrolled import classifier
from rfinput_recognizers.enrolled.hand_takes import analyze_take
from rfinput_recognizers.enrolled.recognizer import Enrolled
from rfinput_recognizers.enrolled.windows import STEP_COUNT
from tests.support.articulated_hand import ArticulatedHand, create_pose_examples
from tests.support.synthetic_hand import SyntheticHand, create_pipeline, get_gesture_names
from tests.support.template_scenes import observe_take, spot_gestures
from training.motions.real import split_subjects


def detect_pose_names(hand):
    pipeline = create_pipeline("recognizers = []", examples=create_pose_examples("two", "three"))
    return get_gesture_names(pipeline.replay(hand.create_frames()))


def test_each_held_pose_fires_once_even_if_the_hand_travels():
    hand = ArticulatedHand("relaxed").add_rest().add_move(0.3, "two", y=0.05).add_rest(2).add_move(0.5, x=0.15)
    hand.add_rest().add_move(0.3, "three").add_rest(1.5).add_move(0.3, "relaxed").add_rest().add_move(0.3, "two")
    assert detect_pose_names(hand.add_rest(1.5)) == ["two", "three", "two"]


@pytest.mark.parametrize("pose", ["relaxed", "point", "four", "fist", "open"])
def test_other_pose_or_passing_through_an_enrolled_one_fires_nothing(pose):
    hand = ArticulatedHand("relaxed").add_rest().add_move(0.3, "two").add_move(0.3, pose).add_rest(2)
    assert detect_pose_names(hand) == []


@pytest.mark.parametrize(
    ("hand", "expected"),
    [
        (ArticulatedHand("two").add_rest(2), True),
        (ArticulatedHand("relaxed").add_move(0.3, "two", y=0.08).add_rest(2).add_move(0.3, "relaxed"), True),
        (ArticulatedHand("flat").add_move(0.3, "two", y=0.25).add_rest(3), True),
        (ArticulatedHand("four").add_move(3, y=-0.03).add_move(0.4, "fist", y=-0.15), True),
        (ArticulatedHand("flat").add_rest(0.4).add_move(0.3, x=0.15).add_rest(2), False),
        (ArticulatedHand("fist").add_rest(0.4).add_move(0.2, "open").add_rest(2), False),
        (ArticulatedHand("point").add_move(0.2, index=0.7).add_move(0.2, index=-0.7).add_rest(2), False),
        (ArticulatedHand("flat").add_move(0.4, x=0.3).add_rest(2), False),
    ],
    ids=["still", "entered", "raised from the lap", "drifting", "swipe", "zoom", "tap", "immediate swipe"],
)
def test_pose_is_told_from_stroke_that_ends_in_hold(hand, expected):
    assert analyze_take(observe_take(hand.create_frames())).is_pose is expected


@pytest.mark.parametrize("is_lost", [False, True])
@pytest.mark.parametrize("binding", ["{ hold = 'shift' }", "{ mode = 'other' }"])
def test_pose_holds_its_key_or_mode_until_it_ends(binding, is_lost):
    hand = ArticulatedHand("relaxed").add_rest().add_move(0.3, "two").add_rest().add_move(1, x=0.1).add_rest(1.7)
    frames = hand.add_move(0.3, "relaxed").add_rest(2).create_frames()
    text = f"recognizers = []\ngestures.two = {binding}\nmodes.other.gestures.two = {{ mode = 'default' }}"
    events = create_pipeline(text, examples=create_pose_examples("two")).replay(
        frame for frame in frames if not (is_lost and 5 < frame.t < 6)
    )
    start, end = (event for event in events if isinstance(event, Key | Status))
    assert (start.t, end.t) == pytest.approx((1.85, 5.25), abs=0.2)
    assert (getattr(end, "down", False), getattr(end, "mode", "default")) == (False, "default")


def test_pose_that_changes_enough_to_release_its_key_can_press_it_again():
    hand = ArticulatedHand("relaxed").add_rest().add_move(0.3, "two").add_rest(1.5)
    frames = hand.add_move(0.2, ring=-0.6).add_rest(0.3).add_move(0.2, "two").add_rest(1.5).create_frames()
    pipeline = create_pipeline(
        "recognizers = []\ngestures.two = { hold = 'shift' }", examples=create_pose_examples("two")
    )
    assert [event.down for event in pipeline.replay(frames) if isinstance(event, Key)] == [True, False, True, False]


def test_gradients_match_finite_differences():
    random = np.random.default_rng(0)
    shapes = [(5, 3), (3 * STEP_COUNT, 4), (4, 3), (1, 3), (1, 4), (1, 3)]
    parameters, direction = ([random.normal(0, 0.3, shape) for shape in shapes] for _ in range(2))
    features, labels = random.normal(size=(6, STEP_COUNT, 5)), random.integers(3, size=6)
    mask = 2.0 * random.integers(2, size=(6, 3 * STEP_COUNT))

    def compute_loss(step):
        shifted = [array + step * change for array, change in zip(parameters, direction, strict=True)]
        return -np.log(classifier.run_layers(shifted, features, mask)[2][np.arange(6), labels]).mean()

    gradients = classifier.compute_gradients(parameters, features, labels, mask)
    slope = sum(np.vdot(gradient, change) for gradient, change in zip(gradients, direction, strict=True))
    assert slope == pytest.approx((compute_loss(1e-6) - compute_loss(-1e-6)) / 2e-6, rel=1e-4)


@pytest.mark.slow
def test_cached_classifier_is_reused_and_rebuilt_if_damaged(tmp_path, monkeypatch):
    monkeypatch.setattr(classifier, "WINDOW_COUNT", classifier.CHUNK_SIZE)
    monkeypatch.setattr(classifier, "TRAINING_STEP_COUNT", 5)
    background = [observe_take(ArticulatedHand("relaxed", 25).add_move(16, x=0.3).create_frames())]
    take = observe_take(ArticulatedHand("flat").add_rest(0.5).add_move(0.4, x=0.2).add_rest().create_frames())
    setup = RecognizerSetup(examples={"push": [take]}, background=background, cache=FileModelCache(tmp_path, "key"))
    recognizer = Enrolled(setup)
    other_paths = set(tmp_path.iterdir())
    recognizer.fit_stream_model()
    (path,) = set(tmp_path.iterdir()) - other_paths
    content = path.read_bytes()
    assert Enrolled(setup).has_stream_model
    for damaged in (b"", content[:1000], content[:5000] + bytes(100) + content[5100:]):
        path.write_bytes(damaged)
        recognizer = Enrolled(setup)
        assert not recognizer.has_stream_model
        recognizer.fit_stream_model()
        assert path.read_bytes() == content


@pytest.mark.slow
def test_real_gestures_and_poses_are_found_in_constant_movement(data):
    (subject,) = split_subjects("shrec21")[1]
    groups, background = subject.group_by_label(), []
    for index in subject.continuous_indices[:7]:
        samples, start_t = subject.get_recording(index), 0
        for segment in (segment for segment in subject.segments if segment.recording_index == index):
            background.append([sample for sample in samples if start_t < sample.t < segment.start - 0.5])
            start_t = segment.end + 0.5
    examples = {
        label: [
            observe_take(subject.get_take(replace(segment, start=segment.start - 0.2, end=segment.end + 0.5)))
            for segment in segments[:3]
        ]
        for label, segments in groups.items()
    }
    recognizer = Enrolled(
        RecognizerSetup(examples=examples, background=list(map(observe_take, filter(None, background))))
    )
    recognizer.fit_stream_model()
    hits, false_count = [], 0
    for index in subject.continuous_indices[-15:]:
        gestures = spot_gestures(recognizer, subject.get_recording(index))
        segments = [segment for segment in subject.segments if segment.recording_index == index]
        hits += [
            any(gesture.name == segment.label and segment.start < gesture.t < segment.end + 1 for gesture in gestures)
            for segment in segments
            if segment.label
        ]
        false_count += sum(
            not any(segment.start - 0.5 < gesture.t < segment.end + 1.5 for segment in segments) for gesture in gestures
        )
    assert np.mean(hits) >= 0.7
    assert false_count <= 4


def create_stroke(displacement, seed=0):
    return SyntheticHand(seed=seed).add_rest().add_move(displacement).add_rest().samples


def test_takes_like_a_built_in_gesture_keep_it_and_other_takes_replace_it():
    def detect_names(take):
        pipeline = create_pipeline(examples=Examples(Kind.CONTACTS, {"swipe_left": [take]}))
        return get_gesture_names(pipeline.replay(SyntheticHand().add_rest().add_move(-0.6, 1.2).add_rest().samples))

    assert detect_names(create_stroke(-0.1 + 0.03j)) == ["swipe_left"]
    assert detect_names(SyntheticHand().add_rest().add_circle().samples) == []


def test_one_example_under_a_new_name_wins_over_built_in_gesture():
    examples = Examples(Kind.CONTACTS, {"next": [create_stroke(0.25)]})
    for displacement, name in ((0.27, "next"), (-0.27, "swipe_left")):
        assert get_gesture_names(create_pipeline(examples=examples).replay(create_stroke(displacement, 1))) == [name]
