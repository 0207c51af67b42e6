"""Strokes that a hand makes as it comes into view."""

import pytest

from rfinput.events import Gesture, Rejection
from tests.support.synthetic_hand import SyntheticHand, collect_events, get_gesture_names

# The arbiter refuses a stroke that begins at the hand's very first position, so the hand drifts in first.
DRIFT_M, DRIFT_S = 0.05j, 0.5


def create_entering_hand(noise_m=0.001):
    return SyntheticHand(noise_m=noise_m).add_move(DRIFT_M, DRIFT_S, eased=False)


def list_gestures(hand):
    return [event for event in collect_events(hand) if isinstance(event, Gesture)]


def add_manual_task(hand):
    for step_m in (0.1j, -0.08, -0.1j, 0.08) * 3:
        hand.add_move(step_m, 0.6)
    return hand


@pytest.mark.parametrize("noise_m", [0.001, 0.005])
def test_swipe_on_entry_is_reported_once_the_hand_holds_still(noise_m):
    hand = create_entering_hand(noise_m).add_move(0.3, 0.4)
    end_t = hand.t
    events = collect_events(hand.add_rest(3))
    (swipe,) = [event for event in events if isinstance(event, Gesture | Rejection)]
    assert swipe.name == "swipe_right"
    assert swipe.end == pytest.approx(end_t, abs=0.15)
    assert 0.5 < swipe.t - end_t < 0.9


def test_swipe_on_entry_is_reported_once_the_hand_leaves():
    hand = create_entering_hand().add_move(0.3, 0.4).add_rest(0.3).add_absence(2)
    assert get_gesture_names(collect_events(hand)) == ["swipe_right"]


def test_stroke_on_entry_is_discarded_if_the_hand_keeps_moving():
    assert list_gestures(add_manual_task(create_entering_hand().add_move(0.3, 0.4).add_rest(0.4)).add_rest(2)) == []


def test_brief_rest_ends_the_entry():
    hand = create_entering_hand().add_rest(0.45).add_move(0.3, 0.4)
    end_t = hand.t
    (swipe,) = list_gestures(add_manual_task(hand.add_rest(0.4)))
    assert swipe.name == "swipe_right"
    assert swipe.t - end_t < 0.3


def test_each_return_into_view_is_an_entry():
    hand = SyntheticHand(noise_m=0.001).add_rest(1).add_absence(2).add_move(DRIFT_M, DRIFT_S, eased=False)
    assert list_gestures(add_manual_task(hand.add_move(0.3, 0.4).add_rest(0.4))) == []
