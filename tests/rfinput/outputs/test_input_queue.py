"""The order and timing of keys, clicks and motion."""

from random import Random

import pytest

from rfinput.actions import Button, Key, Move, MoveTo, Scroll, Text
from rfinput.events import Status
from rfinput.outputs.input_queue import MAX_QUEUE_STEPS, InputPlanner, Motion, RemainderAccumulator
from rfinput.outputs.timing import FRAME_INTERVAL_S


def drain_steps(planner):
    """Return a (delay_s, step) pair for each queued step."""
    steps = []
    while (delay_s := planner.get_delay_s()) is not None:
        steps.append((delay_s, planner.pop_step()))
    return steps


def plan_actions(planner, *actions):
    for action in actions:
        planner.enqueue_action(action)
    return drain_steps(planner)


@pytest.fixture
def planner():
    return InputPlanner(smooth_motion=True)


def test_hold_times_exceed_screen_refresh_and_button_debounce(planner):
    _, (key_held_s, _) = plan_actions(planner, Key(0, "a", True), Key(0, "a", False))
    double_click = plan_actions(planner, *[Button(0, "left", down) for down in (True, False, True, False)])
    assert key_held_s > 1 / 60
    assert [delay_s > 0.025 for delay_s, _ in double_click[1:]] == [True] * 3


def test_queued_motion_is_merged_except_across_click(planner):
    click = Button(0, "left", True)
    motions = [action for t in range(100) for action in (Move(t, 1, 2), Scroll(t, 0, 0.5), MoveTo(t, t / 99, 0))]
    steps = [step for _, step in plan_actions(planner, *motions, click, Move(200, 5, 0))]
    assert steps == [Motion(100 + 200j, 1, 50j), click, Motion(5)]


def test_motion_is_interpolated_over_sample_interval(planner):
    plan_actions(planner, MoveTo(0, 0, 0), Move(0, 0, 0))
    steps = plan_actions(planner, MoveTo(1 / 13, 0.9, 0), Move(1 / 13, 90, 0))
    assert 1 / 13 - FRAME_INTERVAL_S < sum(delay_s for delay_s, _ in steps) <= 1 / 13
    assert [step.delta_px for _, step in steps] == pytest.approx([10] * 9)
    assert [step.target for _, step in steps] == pytest.approx([tenths / 10 for tenths in range(1, 10)])


def test_click_ends_interpolation_at_target(planner):
    plan_actions(planner, MoveTo(0, 0, 0))
    planner.enqueue_action(MoveTo(0.1, 1, 1))
    planner.pop_step()
    click = Button(0.1, "left", True)
    assert [step for _, step in plan_actions(planner, click)] == [Motion(target=1 + 1j), click]


def test_smooth_motion_false_disables_interpolation():
    planner = InputPlanner(smooth_motion=False)
    assert [len(plan_actions(planner, Move(t, 9, 0))) for t in (0, 0.1, 0.2)] == [1, 1, 1]


def test_accumulator_keeps_fractional_remainder():
    accumulator = RemainderAccumulator()
    assert [accumulator.quantize_delta(0.1 - 0.5j) for _ in range(10)] == [(0, 0), (0, -1)] * 4 + [(0, 0), (1, -1)]


@pytest.mark.parametrize("seed", range(10))
def test_random_actions_keep_queue_bounded_and_release_all_inputs(planner, seed, caplog):
    random, steps = Random(seed), []
    for t in range(5000):
        down = random.random() < 0.6
        edges = [Key(t, random.choice("abc"), down), Button(t, random.choice(["left", "right"]), down)]
        planner.enqueue_action(random.choice([*edges, Text(t, "x"), Move(t, 1, 0)]))
        if random.random() < 0.2 and planner.get_delay_s() is not None:
            steps.append(planner.pop_step())
    planner.enqueue_releases()
    backlog = [step for _, step in drain_steps(planner)]
    assert len(backlog) <= MAX_QUEUE_STEPS + 10
    assert caplog.text.count("queue is full") == 1
    for name in ("a", "b", "c", "left", "right"):
        edges = [
            step.down for step in steps + backlog if name in (getattr(step, "key", ""), getattr(step, "button", ""))
        ]
        assert edges == [True, False] * max(1, len(edges) // 2)


def test_pause_drops_queued_steps_but_keeps_releases(planner):
    for action in (Key(0, "shift", True), Text(0, "a long text " * 9), Key(0, "a", True), Key(0, "a", False)):
        planner.enqueue_action(action)
    written = [planner.pop_step(), planner.pop_step()]
    remaining = plan_actions(planner, Button(1, "left", True), Key(1, "shift", False), Status(1, "paused", "default"))
    planner.enqueue_releases()
    steps = written + [step for _, step in remaining + drain_steps(planner)]
    assert steps == [Key(0, "shift", True), Text(0, "a long text a lo"), Key(1, "shift", False)]


def test_mode_change_keeps_queued_steps(planner):
    steps = plan_actions(planner, Text(0, "e\u0301" * 40), Status(0, "ready", "writing"))
    assert "".join(step.text for _, step in steps) == "é" * 40
