"""How far the console's page is behind 16 busy boxes, and how soon a report follows a session.

The lag runs from an edge on a pin of a fake Firmata board to the frame that shows it counted.
"""

import random
import time
from contextlib import closing
from pathlib import Path

import numpy as np

import rig
from benchmarks.result import Result, show
from rig.console.demo import RIG
from rig.live import sessions
from tests import bench
from tests.console.room import Console, open_browser, tile
from tests.fake_firmata import FakeFirmata

BOXES, EDGES_A_SECOND, SECONDS = 16, 20, 8
WHOLE_SESSIONS = {"progressive-ratio": "box1", "reversal": "box2", "w-track": "maze"}
WATCH_COUNTS = """() => {
  window.shown = [...document.querySelectorAll("[data-line=beam] b")].map((count) => {
    const times = [];
    new MutationObserver(() => {
      const reached = +count.textContent;
      requestAnimationFrame(() => { while (times.length < reached) times.push(Date.now()); });
    }).observe(count, { childList: true });
    return times;
  });
}"""


def lags(page, folder: Path) -> np.ndarray:
    """In ms, one for each onset."""
    with FakeFirmata(pins=70, analog=16) as mega:
        devices = {"beam": "beam, input: {0}", "light": "light, output: {1}"}
        boxes = [bench.box(devices, first=2 + 2 * n, name=f"box{n}") for n in range(BOXES)]
        rig_file = bench.write_rig(folder, {"uno": mega}, *boxes)
        for n in range(BOXES):
            mega.set(2 + 2 * n, False)
        for n in range(BOXES):
            bench.start("habituation", rig_file, f"M{n}", box=f"box{n}")
        with closing(Console(folder)) as console:
            page.goto(console.url)
            page.locator("[data-phase=running]").nth(BOXES - 1).wait_for()
            page.evaluate(WATCH_COUNTS)
            draw, onsets, began = random.Random(1), [[] for _ in boxes], time.time()
            phases = [draw.random() for _ in boxes]
            edges = [
                (k + phases[n], n, k) for n in range(BOXES) for k in range(SECONDS * EDGES_A_SECOND)
            ]
            for step, n, k in sorted(edges):
                time.sleep(max(0, began + step / EDGES_A_SECOND - time.time()))
                if k % 2 == 0:
                    onsets[n].append(time.time() * 1000)
                mega.set(2 + 2 * n, k % 2 == 0)
            page.wait_for_function(f"() => shown.every((t) => t.length === {len(onsets[0])})")
            shown = page.evaluate("() => shown")
        sessions.stop()
    return (np.array(shown) - onsets).ravel()


def report_delay(page, folder: Path, protocol: str, box: str) -> float:
    """A whole session is simulated, cut just short of its end, resumed live, and stopped."""
    where = {"rig": folder / "rig.yaml", "box": box, "out": folder / "data"}
    path = rig.simulate(protocol, seed=1, analyse=False, **where).path
    bench.cut_short(path, 20)
    with sessions.prepare_resume(path) as ready:
        ready.start()
    tile(page, box).and_(page.locator("[data-phase=running]")).wait_for()
    began = time.perf_counter()
    sessions.command(path, "stop")
    page.wait_for_function(
        "(box) => document.querySelector(`[aria-label=${box}][data-analysed]`)", arg=box, polling=20
    )
    return time.perf_counter() - began


def measure() -> list[Result]:
    with bench.scratch_lab() as scratch, open_browser() as browser:
        busy, whole = scratch / "busy", scratch / "whole"
        busy.mkdir()
        whole.mkdir()
        (whole / "rig.yaml").write_text(RIG, encoding="utf-8")
        page = browser.new_page(viewport={"width": 1920, "height": 1080})
        page.set_default_timeout(120_000)
        with closing(Console(whole)) as console:
            page.goto(console.url)
            # The analyst loads while a real session runs; here it must be waited for.
            report_delay(page, whole, "fr1", "box3")
            time.sleep(3)
            delays = {p: report_delay(page, whole, p, box) for p, box in WHOLE_SESSIONS.items()}
            median, high, worst = np.percentile(lags(page, busy), [50, 99, 100])
    name = f"The console's lag, {BOXES} boxes at {EDGES_A_SECOND} edges a second"
    ours = f"median {median:.0f} ms, p99 {high:.0f} ms, worst {worst:.0f} ms"
    return [Result(name, ours, "", "p99 under 250 ms", bool(high < 250))] + [
        Result(f"From a {p} session's end to its report", f"{s:.2f} s", "", "under 2 s", s < 2)
        for p, s in delays.items()
    ]


if __name__ == "__main__":
    show(measure())
