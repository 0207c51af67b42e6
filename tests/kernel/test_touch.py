"""From Touch actions to what libinput reports."""

import math

import pytest

from rfinput.actions import Phase, Role, Touch
from tests.support.programs import create_glide

# libinput normalizes motion to 1000 dpi, and multiplies touchpad motion by 0.2968, then by 0.9.
UNITS_PER_MM = 1000 / 25.4 * 0.2968 * 0.9


@pytest.fixture
def touchpad(output_factory, libinput):
    output = output_factory(Role.TOUCH)
    libinput.wait_for_device("rfinput touchpad")
    yield output
    assert not libinput.get_unexpected_lines()


def test_libinput_reports_requested_scale_rotation_and_travel(touchpad, libinput):
    pinches = [(2.0, 0), (0.5, 0), (1.05, 0), (1.0, 90), (1.0, -90), (8.0, 200)]
    for scale, rotation_deg in pinches:
        touchpad.send(create_glide("pinch", scale=scale, rotation_deg=rotation_deg), "")
    for actual, (scale, rotation_deg) in zip(libinput.wait_for_gestures(6), pinches, strict=True):
        assert (actual.kind, actual.finger_count, actual.is_cancelled) == ("pinch", 2, False)
        assert actual.scale == pytest.approx(scale, rel=0.01)
        assert actual.rotation_deg == pytest.approx(rotation_deg, abs=0.5)
    swipes = [(3, 60), (4, -60j), (5, 5j)]
    for fingers, travel_mm in swipes:
        touchpad.send(create_glide("swipe", fingers, right_mm=travel_mm.real, up_mm=travel_mm.imag), "")
    for actual, (fingers, travel_mm) in zip(libinput.wait_for_gestures(9)[6:], swipes, strict=True):
        assert (actual.kind, actual.finger_count, actual.is_cancelled) == ("swipe", min(fingers, 4), False)
        assert actual.travel / UNITS_PER_MM == pytest.approx(travel_mm, rel=0.02)


def test_pinch_tracks_updates_and_reverses(touchpad, libinput):
    touchpad.send([Touch(0, Phase.BEGIN, "pinch"), Touch(0.1, Phase.UPDATE, "pinch", scale=3)], "")
    libinput.wait_until(lambda: any("3.00 @" in line for line in libinput.lines), "the maximum scale")
    touchpad.send([Touch(0.2, Phase.END, "pinch", scale=0.4)], "")
    (actual,) = libinput.wait_for_gestures(1)
    assert (max(actual.scales), actual.scale) == (3.0, 0.4)


def test_gesture_restarts_at_surface_bounds(touchpad, libinput):
    touchpad.send(
        [
            *create_glide("pinch", scale=50),
            *create_glide("swipe", 3, right_mm=-300),
            *create_glide("pinch", scale=0.03),
        ],
        "",
    )
    actual = libinput.wait_for_gestures(6)
    assert [gesture.kind for gesture in actual] == ["pinch"] * 2 + ["swipe"] * 2 + ["pinch"] * 2
    assert actual[0].scale * actual[1].scale == pytest.approx(50, rel=0.01)
    assert (actual[2].travel + actual[3].travel) / UNITS_PER_MM == pytest.approx(-300, rel=0.02)
    # libinput's tool prints two decimals.
    assert math.prod(gesture.scale for gesture in actual[4:]) == pytest.approx(0.03, rel=0.08)


@pytest.mark.parametrize(("gesture", "fingers"), [("pinch", 2), ("swipe", 3), ("swipe", 4)])
def test_libinput_reports_cancelled_gesture(touchpad, libinput, gesture, fingers):
    touchpad.send([Touch(0, Phase.BEGIN, gesture, fingers, scale=1.5, right_mm=20)], "")
    libinput.wait_until(lambda: libinput.get_events(f"GESTURE_{gesture.upper()}_UPDATE"), "the gesture")
    touchpad.send([Touch(0.1, Phase.CANCEL, gesture, fingers), *create_glide("pinch", scale=2)], "")
    cancelled, next_gesture = libinput.wait_for_gestures(2)
    assert (cancelled.kind, cancelled.finger_count, cancelled.is_cancelled) == (gesture, fingers, True)
    assert (next_gesture.scale, next_gesture.is_cancelled) == (2.0, False)


def test_touchscreen_reports_down_up_and_cancel_per_finger(output_factory, libinput):
    output = output_factory(Role.TOUCH, touch="touchscreen")
    libinput.wait_for_device("rfinput touchscreen")
    output.send([*create_glide("swipe", 5, up_mm=40), *create_glide("pinch", scale=1.01)], "")
    libinput.wait_until(
        lambda: len(libinput.get_events("TOUCH_CANCEL")) == 2, "the cancel of a pinch below the tap threshold"
    )
    assert (len(libinput.get_events("TOUCH_DOWN")), len(libinput.get_events("TOUCH_UP"))) == (7, 5)
    output.send(create_glide("pinch", scale=2), "")
    libinput.wait_until(lambda: len(libinput.get_events("TOUCH_UP")) == 7, "the next pinch")
    assert not libinput.get_unexpected_lines()
