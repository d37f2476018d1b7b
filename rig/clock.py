"""The one clock of a live rig: integer microseconds, shared by every process on the computer.

It ignores changes of the wall clock and keeps running through a suspend, so a suspend shows
as a gap.
"""

import sys
import time

if sys.platform == "win32":

    def now() -> int:
        return time.perf_counter_ns() // 1000  # monotonic() ticks at 15.6 ms before Python 3.13

else:
    if sys.platform == "linux":
        _CLOCK = time.CLOCK_BOOTTIME
    else:
        _CLOCK = time.CLOCK_MONOTONIC_RAW

    def now() -> int:
        return time.clock_gettime_ns(_CLOCK) // 1000
