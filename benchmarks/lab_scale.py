"""`rig today` and a subject's page, as a lab's data folder grows from 1,000 to 10,000 sessions."""

import gc
import shutil
import subprocess
import sysconfig
import tempfile
import time
from collections.abc import Callable
from datetime import datetime, timedelta
from pathlib import Path

import orjson

import rig
from benchmarks.result import Result, show
from rig.cli.main import COLLECT_AFTER
from rig.lab.history import daily, history, learning_curve
from rig.lab.records import open_lab
from rig.lab.starter import init
from rig.record.session import Session

RIG = Path(sysconfig.get_path("scripts")) / "rig"
SUBJECTS = [f"M{n}" for n in range(40)]
EXPERIMENT = f"""
subjects: [{", ".join(SUBJECTS)}]
weights: {{target: 85%, floor: 80%}}
stages:
  - {{name: first, protocol: fr1, advance: {{sessions: 3}}}}
  - {{name: second, protocol: fr1, advance: {{criteria: rewards > 100, in_a_row: 2}}}}
"""


def add_days(data: Path, model: Session, days: range) -> None:
    """Gives each subject a copy of one short session, and a weight, on each of those days ago."""
    others = {name: (model.path / name).read_bytes() for name in ("events.jsonl", "results.json")}
    for subject in SUBJECTS:
        (journal := data / subject / "journal").mkdir(parents=True, exist_ok=True)
        for ago in days:
            start = (datetime.now().astimezone() - timedelta(ago)).isoformat()
            (folder := data / subject / f"{start[:10]}_fr1").mkdir()
            info = model.info | {"subject": subject, "start": start, "simulated": False}
            for name, content in (others | {"session.json": orjson.dumps(info)}).items():
                (folder / name).write_bytes(content)
            entry = {"format": 1, "kind": "weight", "subject": subject, "operator": "", "grams": 25}
            entry |= {"day": start[:10], "logged": start}
            (journal / f"{start[:10]}.json").write_bytes(orjson.dumps(entry))


def seconds(work: Callable[[], object], runs: int = 3) -> float:
    times = []
    for _ in range(runs):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return min(times)


def time_lab(folder: Path, sessions: int) -> list[float]:
    def today() -> None:
        shown = subprocess.run([RIG, "today"], cwd=folder, check=True, capture_output=True).stdout
        assert f"{sessions // len(SUBJECTS) - 3} done".encode() in shown

    def page() -> None:
        lab = open_lab(folder)
        sizes = {len(part(lab, "M0")) for part in (history, learning_curve, daily)}
        assert sizes == {sessions // len(SUBJECTS)}

    usual = [seconds(today), seconds(page)]
    for index in (folder / "data").glob(".index*"):
        index.unlink()
    return [*usual, seconds(today, runs=1)]


def measure() -> list[Result]:
    gc.set_threshold(COLLECT_AFTER)  # as in `rig console`, which serves the page
    folder = Path(tempfile.mkdtemp())
    try:
        (folder / "experiment.yaml").write_text(EXPERIMENT, encoding="utf-8")
        init(folder)
        model = rig.simulate("fr1", seed=1, settings={"duration": "2 min"}, out=folder / "model")
        add_days(folder / "data", model, range(1, 26))
        small = time_lab(folder, 1000)
        add_days(folder / "data", model, range(26, 251))
        large = time_lab(folder, 10_000)
    finally:
        shutil.rmtree(folder)
    limits = {"`rig today`": 1.0, "A subject's history": 1.0, "`rig today`, with no index": None}
    return [
        Result(
            f"{name}, at 10,000 sessions",
            f"{ten:.2f} s",
            f"at 1,000: {one:.2f} s",
            "at most 10× as long" + (f", and under {limit:g} s" if limit else ""),
            ten <= 10 * one and (not limit or ten < limit),
        )
        for (name, limit), one, ten in zip(limits.items(), small, large, strict=True)
    ]


if __name__ == "__main__":
    show(measure())
