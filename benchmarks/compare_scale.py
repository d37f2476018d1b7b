"""`rig compare` on ten times the subjects and ten times the sessions of a W-track study."""

import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import rig
from benchmarks.group_curves import cohort
from benchmarks.result import Result, show


def seconds(subjects: int, sessions: int) -> float:
    curve, tables = 3 - 4.5 * np.exp(-7 * np.arange(sessions) / sessions), []
    for kind, scale in (("inbound", 1), ("outbound", 0.3)):
        correct, total = cohort(scale * curve, subjects)
        subject, session = np.indices(total.shape).reshape(2, -1)
        labels = {"subject": subject, "group": subject % 2, "session": session + 1, "kind": kind}
        tables.append(pd.DataFrame(labels | {"correct": correct.ravel(), "total": total.ravel()}))
    with tempfile.TemporaryDirectory() as folder:
        pd.concat(tables).to_csv(path := Path(folder, "counts.csv"), index=False)
        start = time.perf_counter()
        compared = rig.compare(path, "group", out=folder)
        assert len(compared.tables["waic"]) == 4, compared.summary()
        return time.perf_counter() - start


def measure() -> list[Result]:
    seconds(4, 3)  # loads the libraries
    base, results = seconds(28, 14), []
    for name, size in (("subjects", (280, 14)), ("sessions", (28, 140))):
        took = seconds(*size)
        results.append(
            Result(
                f"`rig compare` with its report, 10× the {name}",
                f"{took:.1f} s ({took / base:.1f}×)",
                f"28 subjects by 14 sessions: {base:.1f} s",
                "at most 12×",
                took <= 12 * base,
            )
        )
    return results


if __name__ == "__main__":
    show(measure())
