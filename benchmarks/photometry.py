"""`rig photometry` from a cold start to its report, on one detector and two LED TTLs at 1 kHz."""

import subprocess
import sysconfig
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

import rig
from benchmarks.result import Result, show
from rig.record.session import Session

RIG = Path(sysconfig.get_path("scripts")) / "rig"


def recorded(folder: str, minutes: int) -> Session:
    settings = {"duration": f"{minutes} min", "idle_limit": f"{minutes} min"}
    options = {"animal": "dopamine-mouse", "seed": 1, "out": folder}
    return rig.simulate("progressive-ratio", settings=settings, **options)


def as_csv(session: Session) -> Path:
    path = session.path / "recording.csv"
    volts = [
        session.analog[name]["volts"].tolist() for name in ("photometry", "led_465", "led_405")
    ]
    with path.open("w", encoding="utf-8") as file:
        file.write("time_ms,photometry,led_465,led_405\n")
        file.writelines(map("{},{:.4f},{:.0f},{:.0f}\n".format, range(len(volts[0])), *volts))
    return path


def run(*arguments: object) -> tuple[float, float]:
    """Seconds, and peak megabytes."""
    began, peak = time.perf_counter(), 0
    command = psutil.Popen([RIG, "photometry", *map(str, arguments)], stdout=subprocess.DEVNULL)
    while command.poll() is None:
        with suppress(psutil.Error):
            peak = max(peak, command.memory_info().rss)
        time.sleep(0.005)
    assert command.returncode == 0
    return time.perf_counter() - began, peak / 1e6


def measure() -> list[Result]:
    with tempfile.TemporaryDirectory() as folder:
        short, hour = recorded(folder, 6), recorded(folder, 60)
        results = []
        for source, more in (("a session's own analog input", 0), ("a CSV file", 1)):
            (_, small), (seconds, large) = (
                run(session.path, *((as_csv(session), "--offset", 0) if more else ()))
                for session in (short, hour)
            )
            speed, memory = 3600 / seconds, f"{small:.0f} MB and {large:.0f} MB"
            results += [
                Result(
                    f"Photometry of an hour at 1 kHz, from {source}",
                    f"{seconds:.2f} s ({speed:,.0f}× real time)",
                    "",
                    "1,000× real time",
                    speed >= 1000,
                ),
                Result(
                    "Its peak memory, for 6 and 60 min",
                    memory,
                    "",
                    "10× at most",
                    large <= 10 * small,
                ),
            ]
    return results


if __name__ == "__main__":
    show(measure())
