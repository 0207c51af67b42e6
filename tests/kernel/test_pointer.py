import pytest

from rfinput.actions import Button, Move, MoveTo, Role, Scroll


def create_click(button="left"):
    return [Button(0, button, True), Button(0, button, False)]


def test_fractional_pixels_and_notches_accumulate(output_factory, reader_factory):
    output = output_factory(Role.POINTER, settle_s=0)
    mouse = reader_factory("rfinput pointer")
    for step in range(10):
        output.send([Move(step / 13, 2.3, -0.4), Scroll(step / 13, -0.1, 0.25), *create_click("middle")], "")
    mouse.wait_for_key_events(20)
    assert [sum(mouse.get_axis_values(axis)) for axis in ("REL_X", "REL_Y")] == [23, -4]
    assert mouse.get_axis_values("REL_WHEEL_HI_RES") == [30] * 10
    assert mouse.get_axis_values("REL_HWHEEL_HI_RES") == [-12] * 10
    assert (mouse.get_axis_values("REL_WHEEL"), mouse.get_axis_values("REL_HWHEEL")) == ([1, 1], [-1])


@pytest.mark.parametrize(
    ("area", "expected_x", "expected_y"),
    [([0, 0, 1, 1], [0, 32767], [0, 32767]), ([0.5, 0.25, 0.5, 0.5], [16384, 32767], [8192, 24575])],
)
def test_absolute_pointer_is_clamped_to_area(output_factory, reader_factory, area, expected_x, expected_y):
    output = output_factory(Role.ABSOLUTE_POINTER, area=area, settle_s=0)
    pointer = reader_factory("rfinput absolute pointer")
    output.send([MoveTo(0, -1, 0), *create_click(), MoveTo(1, 1, 2), *create_click("right")], "")
    pointer.wait_for_key_events(4)
    assert (pointer.get_axis_values("ABS_X"), pointer.get_axis_values("ABS_Y")) == (expected_x, expected_y)
    assert pointer.get_pressed_keys() == ["BTN_LEFT", "BTN_RIGHT"]


def test_libinput_reports_double_click_and_fractional_scroll(output_factory, libinput):
    output = output_factory(Role.POINTER)
    libinput.wait_for_device("rfinput pointer")
    output.send([Scroll(0, 0, 0.75), *create_click(), *create_click()], "")
    libinput.wait_until(lambda: len(libinput.get_events("POINTER_BUTTON")) == 4, "two clicks")
    ((_, scroll),) = libinput.get_events("POINTER_SCROLL_WHEEL")
    assert "/-90.0*" in scroll
