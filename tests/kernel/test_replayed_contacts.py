"""From a file of simulated fingertips, through `rfinput replay` and its default profile, to what libinput reports."""

import cmath
import math
import signal
import sys
from contextlib import closing
from random import Random
from time import sleep

import pytest

from tests.support.finger_motion import Waypoint, add_noise, generate_frames
from tests.support.kernel_guest import list_device_nodes
from tests.support.programs import BackgroundProcess

PINCHES = [(0.5, 0), (2.0, 0), (1.0, 90), (1.0, -90)]
SWIPES = [(fingers, direction) for fingers in (3, 4) for direction in (1, -1, 1j, -1j)]
SWIPE_M = 0.15
NOISE_M = 0.0005


def write_contacts(path, rate_hz, pinches, swipes):
    """Write a contacts CSV in which the hand appears, rests, moves, rests and disappears for each gesture."""
    moves = [(2, Waypoint(0.6, scale=scale, rotation_deg=rotation_deg)) for scale, rotation_deg in pinches]
    moves += [
        (fingers, Waypoint(0.5, x=SWIPE_M * direction.real, y=SWIPE_M * direction.imag))
        for fingers, direction in swipes
    ]
    rows, start_s = ["t,id,x,y,z"], 0.0
    for seed, (fingers, move) in enumerate(moves):
        frames = add_noise(generate_frames([Waypoint(0.5), move, Waypoint(0.6)], rate_hz, fingers), NOISE_M, seed)
        rows += [",".join(map(str, (start_s + frame.t, *contact))) for frame in frames for contact in frame.contacts]
        start_s += frames[-1].t + 1.0
    path.write_text("\n".join(rows) + "\n")


def replay_file(path, libinput, poll_callback):
    with closing(
        BackgroundProcess(sys.executable, "-m", "rfinput", "replay", str(path), "--output", "uinput")
    ) as driver:
        driver.wait_until(lambda: "rfinput touchpad" in list_device_nodes(), "the touchpad to be created")
        # The emulated libinput may take longer to open a device than any desktop does.
        driver.send_signal(signal.SIGSTOP)
        libinput.wait_for_device("rfinput touchpad")
        driver.send_signal(signal.SIGCONT)
        while driver.get_exit_status() is None:
            poll_callback(driver)
        assert driver.get_exit_status() == 0, driver.lines
    libinput.wait_until(
        lambda: any("DEVICE_REMOVED" in line and "touchpad" in line for line in libinput.lines),
        "the touchpad to be removed",
    )
    assert not libinput.get_unexpected_lines()
    return libinput.parse_gestures()


def assert_gestures(gestures, pinches, swipes):
    for gesture in gestures:
        heading_deg = math.degrees(cmath.phase(gesture.travel))
        pinch, swipe = f"{gesture.scale:.2f}x, {gesture.rotation_deg:.1f} degrees", f"toward {heading_deg:.1f} degrees"
        print(f"{gesture.kind}, {gesture.finger_count} fingers: {pinch if gesture.kind == 'pinch' else swipe}")
    expected = [("pinch", 2, False)] * len(pinches) + [("swipe", fingers, False) for fingers, _ in swipes]
    assert [(gesture.kind, gesture.finger_count, gesture.is_cancelled) for gesture in gestures] == expected
    for gesture, (scale, rotation_deg) in zip(gestures, pinches, strict=False):
        assert gesture.scale == pytest.approx(scale, rel=0.05)
        assert gesture.rotation_deg == pytest.approx(rotation_deg, abs=5)
    for gesture, (_, direction) in zip(gestures[len(pinches) :], swipes, strict=True):
        assert cmath.phase(gesture.travel / direction) == pytest.approx(0, abs=0.1)


@pytest.mark.parametrize("rate_hz", [13, 60])
def test_libinput_reports_replayed_gestures(tmp_path, libinput, rate_hz):
    write_contacts(tmp_path / "hand.csv", rate_hz, PINCHES, SWIPES)
    assert_gestures(replay_file(tmp_path / "hand.csv", libinput, lambda driver: sleep(0.2)), PINCHES, SWIPES)


def test_stalls_do_not_distort_replayed_gestures(tmp_path, libinput):
    random = Random(1)

    def stall_driver(driver):
        sleep(random.uniform(0.02, 0.2))
        driver.send_signal(signal.SIGSTOP)
        sleep(random.choice([0.015, 0.025, 0.05, 0.35]))
        driver.send_signal(signal.SIGCONT)

    write_contacts(tmp_path / "hand.csv", 13, PINCHES[1:3], SWIPES[3:5])
    assert_gestures(replay_file(tmp_path / "hand.csv", libinput, stall_driver), PINCHES[1:3], SWIPES[3:5])
