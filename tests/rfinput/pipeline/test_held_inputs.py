"""Several sensors that share the same virtual devices."""

from hypothesis import given, settings
from hypothesis import strategies as st

from rfinput.actions import Key, Phase, Touch, Value
from rfinput.pipeline.held_inputs import HeldInputTracker

PHASES = (Phase.BEGIN, Phase.UPDATE, Phase.UPDATE, Phase.END)


def test_key_is_down_until_its_last_owner_releases_it():
    tracker, down, up = HeldInputTracker(), Key(0, "ctrl", True), Key(1, "ctrl", False)
    assert tracker.filter_events([down], "left") == [down]
    assert tracker.filter_events([up], "right") == []
    assert tracker.filter_events([down], "right") == []
    assert tracker.filter_events([up], "left") == []
    assert tracker.filter_events([up], "right") == [up]
    assert not tracker.has_held_inputs


def test_axis_returns_to_the_value_that_another_owner_holds():
    tracker = HeldInputTracker()
    tracker.filter_events([Value(0, "Vertical", 0.5)], "left")
    assert tracker.filter_events([Value(1, "Vertical", -1.0)], "right") == [Value(1, "Vertical", -1.0)]
    assert tracker.filter_events([Value(2, "Vertical", 0.0)], "right") == [Value(2, "Vertical", 0.5)]
    assert tracker.filter_events([Value(3, "Vertical", 0.0)], "left") == [Value(3, "Vertical", 0.0)]
    assert not tracker.has_held_inputs


def test_owner_replaces_its_own_touch_gesture():
    tracker = HeldInputTracker()
    tracker.filter_events([Touch(0, Phase.BEGIN, "pinch")], "left")
    events = tracker.filter_events([Touch(1, Phase.BEGIN, "swipe")], "left")
    assert [(step.phase, step.gesture) for step in events] == [(Phase.CANCEL, "pinch"), (Phase.BEGIN, "swipe")]


@settings(derandomize=True)
@given(st.lists(st.sampled_from([2, 3, 4]), min_size=1, max_size=60))
def test_interleaved_touch_gestures_are_sent_whole_or_not_at_all(owners):
    """Each owner is identified by its finger count, and repeats the steps in `PHASES`."""
    tracker, sent = HeldInputTracker(), []
    for index, owner in enumerate(owners):
        phase = PHASES[owners[:index].count(owner) % len(PHASES)]
        sent += tracker.filter_events([Touch(index, phase, "swipe", fingers=owner)], owner)
    assert sent[0].fingers == owners[0]
    for start in range(0, len(sent), len(PHASES)):
        steps = sent[start : start + len(PHASES)]
        assert tuple(step.phase for step in steps) == PHASES[: len(steps)]
        assert len({step.fingers for step in steps}) == 1
