"""Prints the BLAS thread counts during and after a range tracker update, in a process whose own limit is 2."""

from threadpoolctl import threadpool_info, threadpool_limits

from rfinput_recognizers.front_ends.dual_radar.range_tracker import RangeTracker
from rfinput_recognizers.front_ends.dual_radar.spectrum import Spectrum
from tests.support.dual_radar_scenes import simulate_burst


def print_thread_counts(*_: object) -> None:
    print({pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"})


if __name__ == "__main__":
    threadpool_limits(2)
    Spectrum.compute_range_doppler = print_thread_counts
    RangeTracker(0.2, 0.8).update(simulate_burst(0, 0.5, 0))
    print_thread_counts()
