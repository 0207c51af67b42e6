"""The paper's trace error metric."""

import numpy as np
from dtaidistance import dtw_ndim

from rfinput.samples import Floats
from rfinput_backends.simulators.rfid.array_motions import RATE_HZ


def compute_dtw_distance_m(t: Floats, trace_m: Floats, truth_m: Floats) -> float:
    """The DTW distance divided by the point count of the longer path.

    `trace_m` is first resampled to `RATE_HZ`, the rate of `truth_m`, so that a low read rate alone adds no error.
    """
    times = np.arange(t[0], t[-1] + 1e-9, 1 / RATE_HZ)
    trace_m = np.column_stack([np.interp(times, t, column) for column in trace_m.T])
    total_m = dtw_ndim.distance(trace_m, np.ascontiguousarray(truth_m), inner_dist="euclidean", use_c=True)
    return total_m / max(len(trace_m), len(truth_m))
