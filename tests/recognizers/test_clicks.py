"""The default click, which depends on what the sensor sees."""

import pytest

from rfinput.actions import Button, Move
from rfinput.samples import Kind
from tests.support.articulated_hand import ArticulatedHand
from tests.support.synthetic_hand import create_pipeline
from training.motions.real import split_subjects

CLICK = [("left", True), ("left", False)]


def replay_pointer(samples, kind=Kind.CONTACTS, click="auto"):
    return list(
        create_pipeline(f'recognizers = ["pointer"]\nrecognizer.pointer.click = "{click}"', kind).replay(samples)
    )


def get_button_states(events):
    return [(event.button, event.down) for event in events if isinstance(event, Button)]


def create_press(method, rate_hz):
    hand = ArticulatedHand("flat" if method == "pinch" else "point", rate_hz).add_rest()
    if method == "tap":
        hand.add_move(0.18, index=0.6, pitch=0.2).add_move(0.25, index=-0.6, pitch=-0.2)
    elif method == "pinch":
        hand.add_move(0.2, index=0.4, pinch=1).add_rest(0.1).add_move(0.2, index=-0.4, pinch=-1)
    else:
        hand.add_move(0.2, z=-0.05).add_rest(0.1).add_move(0.2, z=0.05)
    return hand.add_rest().create_frames()


@pytest.mark.parametrize("rate_hz", [30, 100])
@pytest.mark.parametrize("method", ["tap", "pinch", "push"])
def test_each_press_of_five_fingers_clicks_once_where_it_was_aimed(method, rate_hz):
    events = replay_pointer(create_press(method, rate_hz))
    assert get_button_states(events) == CLICK
    before_click = events[: next(index for index, event in enumerate(events) if isinstance(event, Button))]
    assert abs(sum(complex(event.dx_px, event.dy_px) for event in before_click if isinstance(event, Move))) < 5


@pytest.mark.parametrize(("click", "method"), [("push", "tap"), ("tap", "push"), ("none", "tap")])
def test_named_click_method_excludes_the_others(click, method):
    assert get_button_states(replay_pointer(create_press(method, 60), click=click)) == []


@pytest.mark.parametrize(("click", "expected"), [("auto", []), ("push", CLICK)])
def test_open_hand_pushes_only_if_that_is_the_chosen_method(click, expected):
    hand = ArticulatedHand("flat").add_rest().add_move(0.2, z=-0.05).add_rest(0.1).add_move(0.2, z=0.05).add_rest()
    assert get_button_states(replay_pointer(hand.create_frames(), click=click)) == expected


def test_closing_a_fist_does_not_click():
    hand = ArticulatedHand("flat").add_rest().add_move(0.2, "fist").add_rest(0.2).add_move(0.2, "flat").add_rest()
    assert get_button_states(replay_pointer(hand.create_frames())) == []


@pytest.mark.slow
def test_real_taps_click(data):
    (subject,) = split_subjects("shrec21")[1]
    taps = [segment for segment in subject.segments if segment.label == "tap"]
    clicked_count = 0
    for tap in taps:
        recording = subject.get_recording(tap.recording_index)
        events = replay_pointer([sample for sample in recording if tap.start - 4 < sample.t < tap.end + 1])
        clicked_count += any(isinstance(event, Button) and event.t >= tap.start for event in events)
    assert clicked_count >= 0.7 * len(taps) > 0


@pytest.mark.parametrize(
    ("label", "min_fraction", "max_fraction"),
    [("hand_closer", 0.6, 1), ("hand_away", 0, 0.1), ("hand_to_left", 0, 0.1)],
)
def test_real_radar_clicks_on_a_thrust_only(data, label, min_fraction, max_fraction):
    results = [
        get_button_states(replay_pointer(subject.get_take(segment), Kind.POINT_CLOUD)) == CLICK
        for subject in split_subjects("grobelny")[1]
        for segment in subject.group_by_label()[label][:20]
    ]
    assert min_fraction <= sum(results) / len(results) <= max_fraction
