"""Each command from a cold process, on a usual job and on ten times that job."""

import subprocess
import time
from pathlib import Path

import rig
from benchmarks.result import Result, show
from tests import bench
from tests.conftest import RIG

SESSIONS = 20
BUSY = {"schedule": "VR 60", "max_rewards": "off"}


def seconds(lab: Path, command: str) -> float:
    began = time.perf_counter()
    subprocess.run([RIG, *command.split()], cwd=lab, check=True, capture_output=True)
    return time.perf_counter() - began


def jobs(lab: Path, times: int) -> dict[str, float]:
    """A study of `times` × 20 reversal sessions, and one ratio session of `times` hours."""
    lab.mkdir()
    for n in range(SESSIONS * times):
        details = {"group": "ab"[n // 2 % 2], "condition": ("saline", "drug")[n % 2]}
        options = {"subject": f"R{n // 2}", "details": details, "analyse": False}
        rig.simulate("reversal", seed=100 + n, out=lab / "study", **options)
    settings = BUSY | {"duration": f"{times}h"}
    long = rig.simulate("fr5", seed=100, settings=settings, out=lab / "long", analyse=False)
    events = long.events.query("kind == 'input'")[["t", "name", "value"]]
    events.to_csv(lab / "in.csv", header=["time", "input", "value"], index=False)
    one = long.path.relative_to(lab).as_posix()
    script = f"--inputs in.csv --set schedule=VR60 --set max_rewards=off --set duration={times}h"
    commands = {
        "`rig simulate --inputs`, 1 h": f"simulate fr5 {script}",
        "`rig replay`, 1 h": f"replay {one}",
        "`rig fit`, a ratio session of 1 h": f"fit {one}",
        "`rig import`, a table of 1 h": "import in.csv --out imported",
        "`rig export --to nwb`, 1 h": f"export {one} --to nwb --species mouse --sex M --age P90D",
        "`rig fit`, 20 sessions with their reports": "fit study --out fits",
        "`rig fit`, the same again": "fit study --out fits",
        "`rig compare`, 20 sessions": "compare study --between group --within condition --out c",
        "`rig export --to csv`, 20 sessions": "export study --to csv --out tables",
    }
    return {name: seconds(lab, command) for name, command in commands.items()}


def measure() -> list[Result]:
    with bench.scratch_lab() as lab:
        small, large = jobs(lab / "small", 1), jobs(lab / "large", 10)
        fixed = ["init", "protocols", "today", "check --quick", "stop", "sweep", "recover rw3"]
        rows = [(f"`rig {command}`", f"{seconds(lab, command):.2f} s") for command in fixed]
        began, run = time.perf_counter(), bench.launch(lab, "run", "fr1", "--subject", "x", "--yes")
        bench.until(bench.sessions.running)
        rows.append(
            ("`rig run`, until the session is running", f"{time.perf_counter() - began:.2f} s")
        )
        run.kill()
    return [Result(name, ours, "", "", True) for name, ours in rows] + [
        Result(
            name,
            f"{usual:.2f} s",
            f"ten times the job: {large[name]:.2f} s",
            "within 12×",
            large[name] <= 12 * usual,
        )
        for name, usual in small.items()
    ]


if __name__ == "__main__":
    show(measure())
