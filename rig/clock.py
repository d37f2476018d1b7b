"""The one clock of a live rig: integer microseconds, shared by every process on the computer.

It ignores changes of the wall clock and keeps running through a suspend, so a suspend shows
as a gap.
"""

import sys
import time
from functools import partial

if sys.platform == "win32":
    _nanoseconds = time.perf_counter_ns  # monotonic() ticks at 15.6 ms before Python 3.13
elif sys.platform == "linux":
    _nanoseconds = partial(time.clock_gettime_ns, time.CLOCK_BOOTTIME)
else:
    _nanoseconds = partial(time.clock_gettime_ns, time.CLOCK_MONOTONIC_RAW)


def now() -> int:
    return _nanoseconds() // 1000
