"""The day's commands and the console's pages, as a lab grows from 1,000 to 10,000 sessions."""

import subprocess
import time
from collections.abc import Callable
from contextlib import closing
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path

import orjson

import rig
from benchmarks.result import Result, show
from rig.lab.history import daily, history, learning_curve
from rig.lab.records import open_lab
from rig.lab.starter import init
from rig.record.session import Session
from tests import bench
from tests.conftest import RIG
from tests.console.room import Console, open_browser

SUBJECTS = [f"M{n}" for n in range(40)]
PAGES = {  # the address, and what shows that it is there
    "boxes": ("boxes", "main article"),
    "today": ("today", "main td"),
    "subjects": ("subjects", "main td"),
    "one subject": ("subjects/M0", "main svg"),
    "hardware": ("hardware", "main button"),
}
NO_INDEX = "`rig today`, with no index"
INSTANT = ("`rig today`", "The console's page of today", "The console's page of one subject")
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


def commands(folder: Path, sessions: int) -> dict[str, float]:
    def run(*words: str) -> bytes:
        return subprocess.run([RIG, *words], cwd=folder, check=True, capture_output=True).stdout

    def today() -> None:
        assert f"{sessions // len(SUBJECTS) - 3} done".encode() in run("today")

    for index in (folder / "data").glob(".index*"):
        index.unlink()
    times = {NO_INDEX: seconds(today, runs=1), "`rig today`": seconds(today)}
    lab = open_lab(folder)
    sizes = {len(part(lab, "M0")) for part in (history, learning_curve, daily)}
    assert sizes == {sessions // len(SUBJECTS)}, "a subject's page would not show all of it"
    first = min((folder / "data" / "M1").glob("*_fr1"))
    why = ("--reason", "timing", "--operator", "me")
    for name, words in {
        "`rig stage ID`": ("stage", "M0"),
        "`rig weigh ID GRAMS`": ("weigh", "M2", "25"),
        "`rig amend`": ("amend", str(first), *why, "--weight=25"),
    }.items():
        times[name] = seconds(partial(run, *words))
    return times


def pages(folder: Path, browser) -> dict[str, float]:
    """Each is loaded afresh, until it shows its content. The console itself starts cold."""
    page, began = browser.new_page(), time.perf_counter()

    def show(address: str, content: str) -> None:
        page.goto("about:blank")
        page.goto(f"{console.url}#{address}")
        page.wait_for_function("(content) => document.querySelector(content)", arg=content)

    with closing(Console(folder)) as console:
        show(*PAGES["boxes"])
        times = {"`rig console`, until its first page": time.perf_counter() - began}
        for name, where in PAGES.items():
            times[f"The console's page of {name}"] = seconds(partial(show, *where))
    return times


def measure() -> list[Result]:
    with bench.scratch_lab() as folder, open_browser() as browser:
        (folder / "experiment.yaml").write_text(EXPERIMENT, encoding="utf-8")
        init(folder)
        model = rig.simulate("fr1", seed=1, settings={"duration": "2 min"}, out=folder / "model")
        add_days(folder / "data", model, range(1, 26))
        small = commands(folder, 1000) | pages(folder, browser)
        add_days(folder / "data", model, range(26, 251))
        large = commands(folder, 10_000) | pages(folder, browser)
    return [
        Result(
            f"{name}, at 10,000 sessions",
            f"{ten:.2f} s",
            f"at 1,000: {small[name]:.2f} s",
            "at most 10× as long" + ", and under 1 s" * (name in INSTANT),
            ten <= 10 * small[name] and (name not in INSTANT or ten < 1),
        )
        for name, ten in large.items()
    ]


if __name__ == "__main__":
    show(measure())
