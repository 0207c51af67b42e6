"""Limits matrix products to one thread. OpenBLAS's worker threads busy-wait between frames, each using a core.

The CLI disables them for the whole process. A program that imports this package keeps them for its own work.
"""

from contextlib import AbstractContextManager, nullcontext
from functools import cache

from threadpoolctl import ThreadpoolController


def limit_to_one_thread() -> AbstractContextManager[object]:
    pools = _find_multithreaded_pools()
    return pools.limit(limits=1) if len(pools) else nullcontext()


@cache
def _find_multithreaded_pools() -> ThreadpoolController:
    """Setting a limit costs 5% of a radar frame's processing time, so single-threaded pools are skipped."""
    pools = ThreadpoolController().select(user_api="blas")
    return pools.select(filepath=[pool["filepath"] for pool in pools.info() if pool["num_threads"] > 1])
