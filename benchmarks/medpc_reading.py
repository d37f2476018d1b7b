"""Reading every variable of every session in three labs' MED-PC files, beside neuroconv."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from neuroconv.datainterfaces.behavior.medpc.medpc_helpers import _read_medpc_file

from benchmarks.result import Result, show
from rig.record.importers.batch import read_text
from rig.record.importers.medpc_file import read_printouts

RECORDINGS = Path(__file__).parents[2] / "shared" / "data"
LABS = {
    "George": "medpc-george/SF1*",
    "Townsend": "medpc-townsend/medpc_data_example",
    "Verharen": "reversal-verharen/*/*/*/*.txt",
}


def ours(files: list[Path]) -> list:
    return [(file, one) for file in files for one in read_printouts(read_text(file), str(file))]


def theirs(sessions: list) -> list[dict]:
    """Its reader takes one session a call, and must be told the variables and the session."""
    return [
        _read_medpc_file(
            file,
            {v: {"name": v, "is_array": v in one.arrays} for v in (*one.arrays, *one.scalars)},
            {"Subject": one.header["subject"], "Start Time": one.header["start time"]},
            "Start Date",
        )
        for file, one in sessions
    ]


def seconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def measure() -> list[Result]:
    results = []
    for lab, pattern in LABS.items():
        if not (files := sorted(RECORDINGS.glob(pattern))):
            raise SystemExit(f"The {lab} files are not in {RECORDINGS}")
        sessions = ours(files)
        for (_, one), read in zip(sessions, theirs(sessions), strict=True):
            for letter, values in one.arrays.items():
                assert np.array_equal(np.trim_zeros(values, "b"), read[letter])
        pair = partial(ours, files), partial(theirs, sessions)
        own, peer = np.min([[seconds(work) for work in pair] for _ in range(5)], axis=0)
        results.append(
            Result(
                f"MED-PC reading, {lab} ({len(sessions)} sessions)",
                f"{1000 * own:.1f} ms ({peer / own:.1f}×)",
                f"neuroconv {1000 * peer:.1f} ms",
                "2× the peer",
                peer >= 2 * own,
            )
        )
    return results


if __name__ == "__main__":
    show(measure())
