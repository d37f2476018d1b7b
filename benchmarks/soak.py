"""A 90-minute reversal session on our firmware in the emulator, across its clock's wrap.

Two TTL inputs change 200 times a second each, at random, and the board's clock runs 0.3% fast.
Give a number of minutes to run for less.
"""

import random
import sys
import time

import numpy as np

import rig
from benchmarks.result import Result, show
from rig.clock import now
from tests import bench
from tests.emulator import OUR_FIRMWARE, Emulator

LOAD = {"load_a": "ttl_in, input: {9}", "load_b": "ttl_in, input: {10}"}
PINS = {"left_poke": 2, "right_poke": 3, "magazine": 4, "load_a": 11, "load_b": 12}


def behaviour(start: int, seconds: int) -> dict[str, np.ndarray]:
    """When each input changes, starting with an onset."""
    draw, times = np.random.default_rng(1), {}
    for name in LOAD:
        steps = np.cumsum(200 + draw.exponential(4800, 210 * seconds)).astype(int)
        times[name] = start + steps[steps < seconds * 1e6]
    visits = start + np.arange(0, seconds - 6, 6) * 1_000_000
    left = np.array([random.Random(int(t)).random() < 0.5 for t in visits - start])
    onsets = {
        "left_poke": visits[left],
        "right_poke": visits[~left],
        "magazine": visits + 2_000_000,
    }
    return times | {name: np.sort(np.r_[on, on + 300_000]) for name, on in onsets.items()}


def measure(minutes: float = 90) -> list[Result]:
    seconds, memory = round(minutes * 60), []
    with bench.scratch_lab() as lab, Emulator(OUR_FIRMWARE, drift=0.003) as uno:
        for pin in PINS.values():
            uno.set(pin, False)
        rig_file = bench.write_rig(lab, {"uno": uno}, bench.box(bench.REVERSAL | LOAD))
        settings = {"duration": f"{seconds} s", "timeout": "2 s"}
        folder = bench.start("reversal", rig_file, settings=settings, seed=1)
        realtime, start = bench.processes()[1], now() + 2_000_000
        planned = behaviour(start, seconds - 5)
        for second in range(seconds - 5):
            span = start + second * 1_000_000 + np.array([0, 1_000_000])
            for name, times in planned.items():
                numbers = range(*np.searchsorted(times, span))
                uno.play((int(times[n]), PINS[name], n % 2 == 0) for n in numbers)
            assert realtime.is_running(), bench.logged(folder, "fault")
            memory.append(realtime.memory_info().rss / 1e6)
            time.sleep(max(0, span[0] - 500_000 - now()) / 1e6)
        bench.until(lambda: not bench.status(folder))
        pellets, session = len(uno.pulses(7)), rig.load(folder)
        log, skipped = session.log, uno.skipped() / 1e6
        faults = [event["name"] for event in log if event["kind"] == "fault"]
        rewards, gaps = len(session.rewards), len(session.gaps)
        stamps = {name: [e.get("t_board") for e in log if e["name"] == name] for name in PINS}
        del session, log
        replayed = len(rig.replay(folder).log.events)
    sent, seen = (sum(map(len, edges.values())) for edges in (planned, stamps))
    results = [
        Result("time that the emulator skipped", f"{skipped:.1f} s", "", "none", not skipped),
        Result("edges logged", f"{seen:,}", f"{sent:,} played", "all", seen == sent),
        Result(
            "pellets at the pin", str(pellets), f"{rewards} logged", "equal", pellets == rewards
        ),
        Result(
            "faults", f"{len(faults)} {sorted(set(faults))}", "", "none", not faults and not gaps
        ),
        Result("lines replayed", f"{replayed:,}", "", "", True),
    ]
    if len(stamps["load_a"]) == len(planned["load_a"]):
        error = np.array(stamps["load_a"]) * 1e3 - planned["load_a"] / 1e3
        error -= np.median(error)
        parts = [np.median(part) for part in np.array_split(error, max(2, round(minutes)))]
        drift, worst = np.ptp(parts), np.abs(error).max()
        figure = f"{drift:.2f} ms between minutes; worst edge {worst:.2f} ms"
        results.append(Result("drift of the stamps", figure, "", "under 1 ms", drift < 1))
    early, late = memory[len(memory) // 10], memory[-1]
    figure = f"{early:.1f} MB a tenth of the way in, {late:.1f} MB at the end"
    return [*results, Result("real-time process's memory", figure, "", "flat", late < early + 2)]


if __name__ == "__main__":
    show(measure(*map(float, sys.argv[1:])))
