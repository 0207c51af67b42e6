"""The frames that are planned for touch gestures, checked against the rules that libinput applies to them."""

import cmath
import math
from itertools import groupby, pairwise
from random import Random

import pytest

from rfinput.actions import Phase, Touch
from rfinput.outputs.surface import TOUCHPAD, create_touchscreen_surface
from rfinput.outputs.timing import FRAME_INTERVAL_S
from rfinput.outputs.touch_planner import MAX_QUEUED_GESTURES, TouchPlanner
from tests.support.programs import create_glide

SURFACES = [TOUCHPAD, create_touchscreen_surface(16 / 9), create_touchscreen_surface(9 / 16)]


def plan_actions(planner, *actions):
    for action in actions:
        planner.enqueue_action(action)
    frames = []
    while (delay_s := planner.get_delay_s()) is not None:
        assert delay_s >= FRAME_INTERVAL_S
        frames.append(planner.pop_step())
        assert len(frames) < 100_000
    return frames


def split_strokes(frames):
    """Return the finger positions of each stroke, from touchdown to lift."""
    groups = groupby(frames, lambda frame: bool(frame.positions))
    return [[frame.positions for frame in group] for is_touching, group in groups if is_touching]


def measure_transform(frames, surface=TOUCHPAD):
    """Return the total scale, counter-clockwise rotation in degrees and travel in mm, excluding lead-ins."""
    scale, rotation_rad, travel = 1.0, 0.0, 0j
    for stroke in split_strokes(frames):
        for before, after in pairwise(stroke[1:] if surface.lead_in_mm else stroke):
            change = (after[-1] - after[0]) / (before[-1] - before[0])
            scale, rotation_rad = scale * abs(change), rotation_rad + cmath.phase(change)
            travel += (sum(after) - sum(before)) / len(after)
    return scale, math.degrees(rotation_rad), travel


@pytest.mark.parametrize("surface", SURFACES)
@pytest.mark.parametrize(("scale", "rotation_deg"), [(2, 0), (0.5, 0), (1, 90), (1, -450), (200, 30), (0.005, -30)])
def test_pinch_reaches_scale_and_rotation_without_translation(surface, scale, rotation_deg):
    frames = plan_actions(TouchPlanner(surface), *create_glide("pinch", scale=scale, rotation_deg=rotation_deg))
    assert measure_transform(frames, surface) == pytest.approx((scale, rotation_deg, 0), abs=1e-9)


@pytest.mark.parametrize("surface", SURFACES)
@pytest.mark.parametrize("travel_mm", [40, -40j, 900 - 300j])
def test_swipe_covers_requested_travel(surface, travel_mm):
    frames = plan_actions(
        TouchPlanner(surface), *create_glide("swipe", 3, right_mm=travel_mm.real, up_mm=travel_mm.imag)
    )
    assert measure_transform(frames, surface) == pytest.approx((1, 0, travel_mm), abs=1e-9)


def test_glide_eases_in_and_out_over_its_duration():
    (stroke,) = split_strokes(plan_actions(TouchPlanner(TOUCHPAD), *create_glide("swipe", 3, right_mm=40)))
    steps_mm = [abs(after[0] - before[0]) for before, after in pairwise(stroke[1:])]
    assert len(steps_mm) * FRAME_INTERVAL_S == pytest.approx(0.2)
    assert max(steps_mm[0], steps_mm[-1]) < max(steps_mm) / 5


@pytest.mark.parametrize("rate_hz", [13, 60])
def test_pinch_reaches_each_update_within_sample_interval_and_reverses(rate_hz):
    planner = TouchPlanner(TOUCHPAD)
    frames = plan_actions(planner, Touch(0, Phase.BEGIN, "pinch", scale=1.05))
    for sample_number, scale in enumerate([1.2, 1.4, 1.2, 1.0, 0.9], start=1):
        new_frames = plan_actions(planner, Touch(sample_number / rate_hz, Phase.UPDATE, "pinch", scale=scale))
        frames += new_frames
        assert 1 / rate_hz - FRAME_INTERVAL_S < len(new_frames) * FRAME_INTERVAL_S <= 1 / rate_hz
        assert measure_transform(frames)[0] == pytest.approx(scale)


def test_gesture_without_motion_creates_no_contacts():
    assert not split_strokes(plan_actions(TouchPlanner(TOUCHPAD), *create_glide("pinch"), *create_glide("swipe", 3)))


def test_gesture_queue_is_bounded(caplog):
    frames = plan_actions(TouchPlanner(TOUCHPAD), *create_glide("pinch", scale=2) * 100)
    assert len(split_strokes(frames)) == MAX_QUEUED_GESTURES + 1
    assert "queue is full" in caplog.text


def plan_random_actions(surface, seed):
    random, planner, frames = Random(seed), TouchPlanner(surface), []

    def draw_value(mean):
        return random.choice(
            [0, math.nan, math.inf, -1e9, *(random.gauss(mean, 10**exponent) for exponent in (-3, -1, 0, 0, 1, 2))]
        )

    for step in range(60):
        phase = random.choice([*Phase, Phase.UPDATE])
        values = [draw_value(1), draw_value(0), draw_value(0), draw_value(0), random.choice([0, 0.2])]
        planner.enqueue_action(
            Touch(step / 30, phase, random.choice(["pinch", "swipe"]), random.randint(1, 6), *values)
        )
        for _ in range(random.choice([0, 1, 2, 50])):
            frames += [planner.pop_step()] if planner.get_delay_s() else []
    planner.enqueue_releases()
    return frames + plan_actions(planner)


def measure_steps_mm(stroke):
    """Return the largest finger displacement between each pair of consecutive frames."""
    return [max(abs(end - start) for start, end in zip(*pair, strict=True)) for pair in pairwise(stroke)]


@pytest.mark.parametrize("surface", SURFACES)
@pytest.mark.parametrize("seed", range(15))
def test_random_actions_cause_no_jump_or_stuck_contact(surface, seed):
    frames = plan_random_actions(surface, seed)
    assert not frames[-1].positions
    for stroke in split_strokes(frames):
        assert all(surface.can_fit(positions) and len(positions) <= surface.max_finger_count for positions in stroke)
        assert max(measure_steps_mm(stroke)) * 0.012 / FRAME_INTERVAL_S < 7


@pytest.mark.parametrize("seed", range(15))
def test_random_actions_cause_no_touchpad_tap(seed):
    strokes = split_strokes(plan_random_actions(TOUCHPAD, seed))
    assert min(measure_steps_mm(stroke)[0] for stroke in strokes) > 2.5
