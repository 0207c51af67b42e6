"""The pointer's jitter, lag and precision compared with a tuned One Euro filter, and its click accuracy.

python -m benchmarks.pointer [--rate HZ] [--noise MM]
"""

import argparse
import time
from functools import partial
from itertools import product
from math import tau

import numpy as np

from rfinput.actions import Button, Move
from rfinput.contracts import RecognizerSetup
from rfinput_recognizers.pointer.recognizer import Pointer
from tests.support.finger_motion import Waypoint, add_noise, generate_frames, observe_contacts, run_recognizer
from tests.support.pointer_paths import (
    GAIN_PX_PER_M,
    REACHES,
    SMALL_MOVE_LENGTHS_M,
    CursorFilter,
    HandPath,
    Positions,
    compute_cursor_path,
    generate_reaches,
    load_recorded_path,
    measure_endpoint_error_px,
    measure_jitter_px,
    measure_lag_ms,
    measure_tracking_error_px,
)
from training.people import load_subjects

REST_S = 4.0
TUNING_SEED, REPORT_SEED = 1, 100


def apply_one_euro_filter(min_cutoff_hz: float, beta: float, speed_cutoff_hz: float, path: HandPath) -> Positions:
    """Casiez, Roussel and Vogel's filter with one speed for both axes, initialized at the true position."""
    step_s = float(path.t[1] - path.t[0])
    speed_smoothing_factor = 1 / (1 + 1 / (tau * speed_cutoff_hz * step_s))
    position, velocity, positions = 0j, 0j, []
    for measured in path.measured_m.tolist():
        velocity += speed_smoothing_factor * ((measured - position) / step_s - velocity)
        position += (measured - position) / (1 + 1 / (tau * (min_cutoff_hz + beta * abs(velocity)) * step_s))
        positions.append(position)
    return np.array(positions)


def tune_one_euro_filters(rate_hz: float, noise_m: float) -> dict[str, CursorFilter]:
    """Grid-search two filters: minimum lag with jitter up to 1 px, and minimum jitter with lag up to 29 ms."""
    jitter_path = generate_reaches(*REACHES["medium"], REST_S, 8, rate_hz, noise_m, TUNING_SEED)
    lag_path = generate_reaches(*REACHES["medium"], 1.2, 6, rate_hz, noise_m, TUNING_SEED)
    results = []
    for values in product((0.003, 0.01, 0.03, 0.1, 0.3, 1), np.geomspace(0.1, 300, 15).tolist(), (0.1, 0.3, 1, 3, 10)):
        apply_filter = partial(apply_one_euro_filter, *values)
        results.append(
            (
                measure_jitter_px(jitter_path, apply_filter(jitter_path), REST_S),
                measure_lag_ms(lag_path, apply_filter(lag_path)),
                values,
            )
        )
    low_jitter = min(results, key=lambda result: (max(result[0], 1.0), result[1]))
    low_lag = min(results, key=lambda result: (max(result[1], 29.0), result[0]))
    for name, (_, _, values) in (("steady", low_jitter), ("quick", low_lag)):
        print("One Euro, {}: minimum cutoff {:g} Hz, beta {:.3g} per m, speed cutoff {:g} Hz".format(name, *values))
    return {
        "One Euro steady": partial(apply_one_euro_filter, *low_jitter[2]),
        "One Euro quick": partial(apply_one_euro_filter, *low_lag[2]),
    }


def compare_filters(rate_hz: float, noise_m: float) -> None:
    filters = {"rfinput": compute_cursor_path} | tune_one_euro_filters(rate_hz, noise_m)
    print(f"\n{rate_hz:g} Hz, {noise_m * 1000:g} mm of noise on each axis, {GAIN_PX_PER_M:g} px/m")
    print(f"{'':52}" + "".join(f"{name:>17}" for name in filters))

    def print_rows(paths: list[HandPath], metrics: dict) -> None:
        cursors = [[apply_filter(path) for path in paths] for apply_filter in filters.values()]
        for title, measure in metrics.items():
            print(
                f"{title:52}"
                + "".join(
                    f"{np.mean(list(map(measure, paths, filter_cursors, strict=True))):17.1f}"
                    for filter_cursors in cursors
                )
            )

    def generate_paths(length_m: float, duration_s: float, rest_s: float) -> list[HandPath]:
        return [
            generate_reaches(length_m, duration_s, rest_s, 10, rate_hz, noise_m, REPORT_SEED + seed)
            for seed in range(6)
        ]

    print_rows(
        generate_paths(*REACHES["medium"], REST_S), {"jitter at rest, px": partial(measure_jitter_px, rest_s=REST_S)}
    )
    for name, reach in REACHES.items():
        metrics = {
            "lag, ms": measure_lag_ms,
            "error in motion, px": measure_tracking_error_px,
            "error after 0.5 s, px": partial(measure_endpoint_error_px, delay_s=0.5),
        }
        print_rows(
            generate_paths(*reach, 1.2), {f"{name} reach: {title}": measure for title, measure in metrics.items()}
        )
    for length_m in SMALL_MOVE_LENGTHS_M:
        title = f"small move of {length_m * GAIN_PX_PER_M:g} px: error after 1 s, px"
        print_rows(generate_paths(length_m, 0.3, 1.5), {title: partial(measure_endpoint_error_px, delay_s=1.0)})
    for data_set in ("machete", "airdigits"):
        # The first subject of each data set is reserved for tuning.
        paths = [
            load_recorded_path(person, 60, rate_hz, noise_m, REPORT_SEED) for person in load_subjects(data_set)[1:]
        ]
        print_rows(
            paths,
            {
                f"real {data_set}: lag, ms": measure_lag_ms,
                f"real {data_set}: error in motion, px": measure_tracking_error_px,
            },
        )


def measure_clicks(rate_hz: float, noise_m: float) -> None:
    presses = {
        "push": (1, [Waypoint(0.2, x=0.11, y=-0.008, z=-0.05), Waypoint(0.2, x=0.1, y=0, z=0)]),
        "pinch": (2, [Waypoint(0.2, scale=0.15), Waypoint(0.1), Waypoint(0.2, scale=1)]),
    }
    for method, (finger_count, press) in presses.items():
        offsets_px = []
        for seed in range(100):
            frames = generate_frames(
                [Waypoint(1), Waypoint(0.6, x=0.1), Waypoint(0.6), *press, Waypoint(0.5)],
                rate_hz,
                finger_count,
                is_thumb_fixed=True,
            )
            events = run_recognizer(Pointer, add_noise(frames, noise_m, seed), click=method)
            if len(buttons := [event for event in events if isinstance(event, Button)]) == 2:
                moves = [e for e in events if isinstance(e, Move) and 2.2 < e.t <= buttons[0].t]
                offsets_px.append(abs(sum(complex(move.dx_px, move.dy_px) for move in moves)))
        median_px, p95_px = np.percentile(offsets_px or [np.nan], [50, 95])
        print(
            f"simulated {method}: {len(offsets_px)} of 100 click once; "
            f"offset {median_px:.1f} px, {p95_px:.1f} px at p95"
        )
    for data_set, labels in (("airdigits", "0123456789"), ("shrec17", ("swipe_", "shake")), ("shrec17", ("tap",))):
        takes = [
            p.get_take(s)
            for p in load_subjects(data_set)[1::2]
            for s in p.segments
            if s.label.startswith(tuple(labels))
        ]
        clicked_count = sum(any(isinstance(event, Button) for event in run_recognizer(Pointer, take)) for take in takes)
        print(f"real {data_set} {'/'.join(labels)}: a push is detected in {clicked_count} of {len(takes)} takes")


def measure_cpu_time(rate_hz: float, noise_m: float) -> None:
    for finger_count in (1, 5):
        observations = observe_contacts(
            add_noise(
                generate_frames([Waypoint(0.8, x=0.1), Waypoint(1), Waypoint(0.8, x=0)] * 30, rate_hz, finger_count),
                noise_m,
            )
        )
        pointer, start_s = Pointer(RecognizerSetup()), time.process_time()
        for observation in observations:
            pointer.update(observation)
        print(f"{finger_count} contacts: {(time.process_time() - start_s) / len(observations) * 1e6:.0f} µs a sample")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rate", type=float, default=60, metavar="HZ")
    parser.add_argument("--noise", type=float, default=3, metavar="MM")
    arguments = parser.parse_args()
    for run_benchmark in (compare_filters, measure_clicks, measure_cpu_time):
        run_benchmark(arguments.rate, arguments.noise / 1000)
        print()


if __name__ == "__main__":
    main()
