"""Whole commands, from starting Python to its exit, beside the imports that they cannot avoid."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from benchmarks.result import Result, show
from tests.conftest import RIG

EMPTY_TYPER = "import typer; typer.run(lambda: None)"
SCIENCE = "import numpy, pandas, scipy.optimize, numba, matplotlib.figure, jinja2"
TASKS = ("progressive-ratio", "reversal", "w-track")


def seconds(*command: str | Path, **environment: str) -> float:
    began = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True, env=os.environ | environment)
    return time.perf_counter() - began


def in_turns(rounds: int, *commands: tuple) -> list[float]:
    times = [[seconds(*command) for command in commands] for _ in range(rounds)]
    return [median(column) for column in zip(*times, strict=True)]


def measure() -> list[Result]:
    ours, empty = in_turns(15, (RIG, "--help"), (sys.executable, "-c", EMPTY_TYPER, "--help"))
    peer = f"an empty typer program: {empty:.2f} s ({ours / empty:.2f}×)"
    results = [Result("`rig --help`", f"{ours:.2f} s", peer, "within 1.5×", ours <= 1.5 * empty)]
    for task in TASKS:
        with tempfile.TemporaryDirectory() as out:
            simulate = (RIG, "simulate", task, "--seed", "1", "--out", out)
            first = seconds(*simulate, NUMBA_CACHE_DIR=f"{out}/cache")
            seconds(*simulate)
            later, imports = in_turns(5, simulate, (sys.executable, "-c", SCIENCE))
        name = f"`rig simulate {task}` with its report"
        ours_text = f"{later:.2f} s; {first:.1f} s the first time, compiling"
        peer = f"importing the scientific libraries: {imports:.2f} s ({later / imports:.2f}×)"
        results.append(Result(name, ours_text, peer, "within 1.5×", later <= 1.5 * imports))
    return results


if __name__ == "__main__":
    show(measure())
