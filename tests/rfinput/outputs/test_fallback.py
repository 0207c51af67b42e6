"""Touch gestures as keys and scrolling."""

import pytest

from rfinput.actions import Key, Phase, Scroll, Touch
from rfinput.errors import ProfileError
from rfinput.outputs.pynput.fallback import TouchFallback
from rfinput.settings import Settings
from tests.support.programs import create_glide


def apply_fallback(actions, platform="linux", **settings):
    return list(TouchFallback(Settings(settings), platform).replace_touches(actions))


def format_pressed_keys(actions, platform="linux", **settings):
    return " ".join(key.key for key in apply_fallback(actions, platform, **settings) if key.down)


def create_pinch(*scales):
    return [Touch(0, Phase.BEGIN, "pinch"), *(Touch(0, Phase.UPDATE, "pinch", scale=scale) for scale in scales)]


def test_pinch_sends_zoom_chords_in_both_directions():
    assert format_pressed_keys(create_pinch(1.2, 1.44, 1.0, 0.83)) == "ctrl + ctrl + ctrl - ctrl - ctrl -"
    assert format_pressed_keys(create_pinch(1.2), "darwin") == "super +"


def test_hysteresis_suppresses_repeated_zoom_on_jitter():
    assert format_pressed_keys(create_pinch(*[1.13, 1.08] * 10)) == "ctrl +"


def test_zoom_chord_does_not_release_held_ctrl():
    ctrl_down = Key(0, "ctrl", True)
    assert apply_fallback([ctrl_down, *create_pinch(1.2)]) == [ctrl_down, Key(0, "+", True), Key(0, "+", False)]


def test_rotation_requires_configured_chord(caplog):
    assert format_pressed_keys(create_glide("pinch", rotation_deg=-90)) == ""
    assert "rotate_right does nothing" in caplog.text
    assert format_pressed_keys(create_glide("pinch", rotation_deg=-90), rotate_right="ctrl+r") == "ctrl r"
    with pytest.raises(ProfileError, match="zoom_in: 'ctlr' is not a key"):
        apply_fallback([], zoom_in="ctlr+plus")


def test_swipe_sends_chord_only_on_end_with_minimum_travel():
    begin = Touch(0, Phase.BEGIN, "swipe", 3, right_mm=-50)
    assert format_pressed_keys([begin, Touch(1, Phase.END, "swipe", 3, right_mm=-50)], "win32") == "ctrl super right"
    assert format_pressed_keys([begin, Touch(1, Phase.END, "swipe", 3, right_mm=-5)]) == ""
    assert format_pressed_keys([begin, Touch(1, Phase.CANCEL, "swipe", 3, right_mm=-50)]) == ""


def test_two_finger_swipe_scrolls():
    assert apply_fallback(create_glide("swipe", 2, up_mm=20)) == [Scroll(0, 0, 4)]
