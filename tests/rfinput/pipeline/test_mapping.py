import numpy as np
import pytest

from rfinput.actions import Button, Command, Phase, Role, Scroll, Text, Touch
from rfinput.events import Status
from rfinput.io.example_store import Examples
from rfinput.pipeline.training import build_recognizers
from rfinput.samples import Kind
from tests.support.synthetic_hand import (
    SyntheticHand,
    collect_events,
    format_key_events,
    get_gesture_names,
    parse_test_profile,
)

TWO_FINGERS = (-0.02 - 0.02j, 0.02 + 0.02j)


def collect_swipe_events(binding, rest_s=1.0):
    return collect_events(SyntheticHand().add_rest().add_swipe("left", rest_s), f"gestures.swipe_left = {binding}")


def filter_by_type(emitted, event_type):
    return [event for event in emitted if isinstance(event, event_type)]


def test_chord_and_sequence_emit_keys_in_order():
    assert format_key_events(collect_swipe_events('"Ctrl + Shift + T"')) == "+ctrl +shift +t -t -shift -ctrl"
    assert format_key_events(collect_swipe_events('["ctrl+a", "delete"]')) == "+ctrl +a -a -ctrl +delete -delete"


def test_unmapped_gesture_is_reported_without_actions():
    emitted = collect_swipe_events('"none"')
    assert (get_gesture_names(emitted), format_key_events(emitted)) == (["swipe_left"], "")


def test_click_scroll_text_and_command_bindings_emit_actions():
    emitted = collect_swipe_events(
        '[{ click = "right", count = 2 }, { scroll = "down" }, { text = "$(id)" }, { command = ["echo", "a; b"] }]'
    )
    assert [(event.button, event.down) for event in filter_by_type(emitted, Button)] == [
        ("right", True),
        ("right", False),
    ] * 2
    assert [(event.dx, event.dy) for event in filter_by_type(emitted, Scroll)] == [(0, -3)]
    assert [event.text for event in filter_by_type(emitted, Text)] == ["$(id)"]
    assert [event.arguments for event in filter_by_type(emitted, Command)] == [("echo", "a; b")]


def test_zoom_binding_emits_synthetic_pinch():
    begin, end = filter_by_type(collect_swipe_events("{ zoom = 2 }"), Touch)
    assert (begin.phase, begin.scale, end.phase, end.scale) == (Phase.BEGIN, 1, Phase.END, 2)
    assert end.glide_s > 0


def test_hold_is_released_by_repeated_gesture_and_not_by_a_chord():
    hand = SyntheticHand().add_rest().add_circle().add_swipe("up").add_circle().add_swipe("left")
    emitted = collect_events(hand, "[gestures]\ncircle_ccw = { hold = 'alt' }\nswipe_up = 'alt+tab'\nswipe_left = 'a'")
    assert format_key_events(emitted) == "+alt +tab -tab -alt +a -a"


def test_hold_is_released_on_timeout_and_at_end_of_stream():
    down, up = filter_by_type(collect_swipe_events("{ drag = 'left', seconds = 2 }", rest_s=5), Button)
    assert up.t - down.t == pytest.approx(2, abs=0.05)
    assert format_key_events(collect_swipe_events("{ hold = 'ctrl+w', seconds = 600 }")) == "+ctrl +w -w -ctrl"


MODE_PROFILE = """
gestures = { circle_cw = { mode = "volume" }, swipe_up = "pageup", swipe_left = { hold = "shift" } }
modes.volume = { timeout_s = 5, gestures = { swipe_up = "volumeup" } }
"""


def test_mode_binding_toggles_mode_and_releases_held_keys():
    emitted = collect_events(
        SyntheticHand().add_rest().add_swipe("left").add_circle(-1).add_swipe("up").add_circle(-1).add_swipe("up"),
        MODE_PROFILE,
    )
    assert format_key_events(emitted) == "+shift -shift +volumeup -volumeup +pageup -pageup"
    assert [event.mode for event in filter_by_type(emitted, Status)] == ["volume", "default"]


def test_mode_timeout_restores_default_mode():
    assert (
        format_key_events(
            collect_events(SyntheticHand().add_rest().add_circle(-1, rest_s=7).add_swipe("up"), MODE_PROFILE)
        )
        == "+pageup -pageup"
    )


def test_rotation_steps_a_dial_in_both_directions():
    hand = (
        SyntheticHand(finger_offsets=TWO_FINGERS, noise_m=0)
        .add_rest()
        .add_pinch(np.exp(-1.75j), 0.8)
        .add_pinch(np.exp(0.9j))
        .add_rest()
    )
    text = "recognizers = ['touch']\ncontinuous.rotate = { increase = 'f2', decrease = 'f1', step_deg = 30 }"
    assert format_key_events(collect_events(hand, text)) == " ".join(["+f2 -f2"] * 3 + ["+f1 -f1"])


def test_continuous_pinch_binding_suppresses_discrete_binding():
    hand = SyntheticHand(finger_offsets=TWO_FINGERS, noise_m=0).add_rest().add_pinch(2).add_rest()
    discrete_profile = "recognizers = ['touch']\ngestures.zoom_in = 'ctrl++'\n"
    assert format_key_events(collect_events(hand, discrete_profile)) == "+ctrl ++ -+ -ctrl"
    emitted = collect_events(hand, discrete_profile + "continuous.pinch = 'touch'")
    assert (get_gesture_names(emitted), format_key_events(emitted)) == (["zoom_in"], "")
    assert filter_by_type(emitted, Touch)[-1].scale == pytest.approx(2, rel=0.03)


def test_multi_finger_swipe_is_not_also_mapped_as_a_motion():
    hand = SyntheticHand(finger_offsets=(-0.03, 0, 0.03)).add_rest().add_swipe("left")
    emitted = collect_events(
        hand, "recognizers = ['touch', 'motions']\ngestures.swipe_left = 'a'\ncontinuous.swipe = 'touch'"
    )
    assert (get_gesture_names(emitted), format_key_events(emitted)) == (["swipe_left"], "")
    assert filter_by_type(emitted, Touch)[-1].right_mm < -50


def test_two_finger_pan_emits_scroll():
    hand = SyntheticHand(finger_offsets=TWO_FINGERS, noise_m=0).add_rest().add_move(0.1j).add_rest()
    emitted = collect_events(hand, "recognizers = ['touch']\ncontinuous.pan = 'scroll'")
    assert sum(event.dy for event in filter_by_type(emitted, Scroll)) == pytest.approx(6, rel=0.1)


@pytest.mark.parametrize(
    ("text", "expected_roles"),
    [
        ("", set()),
        ("gestures.swipe_up = 'a'", {Role.KEYBOARD}),
        ("modes.other.gestures.swipe_up = { scroll = 'up' }", {Role.POINTER}),
        ("gestures.swipe_up = { rotate = 90 }", {Role.TOUCH}),
    ],
)
def test_roles_include_only_the_devices_that_bindings_need(text, expected_roles):
    assert build_recognizers(parse_test_profile(text), Kind.CONTACTS, Examples()).roles == expected_roles
