"""`rig run` through each task on each kind of board, beside the mock rig."""

import time
from contextlib import contextmanager

import pytest

import rig
from rig.live import sessions
from tests import bench
from tests.emulator import OUR_FIRMWARE, Emulator, stock_firmata
from tests.fake_daq import FakeDaq

# Settings, and the input pins touched in turn. No outcome depends on how long a step takes.
PLAYS = {
    "fr5": (["schedule=FR 2", "iti=80 ms", "refractory=40 ms"], [2, 3, 4, 2, 4, 2, 2, 3]),
    "reversal": (
        ["timeout=80 ms", "tone_duration=20 ms", "reversal_after=2"],
        [2, 4, 2, 4, 2, 4, 3, 4, 3, 4],
    ),
    "w-track": ([], [2, 3, 2, 2, 3, 4, 2, 3, 2]),
}
TIMES = ["start", "end", "response", "time"]


class Card:
    """The fake NI card, with lines numbered as the Arduino's pins are."""

    def __init__(self, daq):
        self.set = lambda pin, level: daq.set_input(f"port0/line{pin}", level)
        self.edges = lambda pin: daq.edges(f"port0/line{pin}")
        self.level = lambda pin: daq.level(f"port0/line{pin}")


@contextmanager
def wired(kind, devices, folder):
    if kind == "nidaq":
        with FakeDaq("no-watchdog") as daq:
            bench.write_rig(folder, {"daq": daq.board}, bench.box(devices, "daq", first=None))
            yield Card(daq)
    else:
        with Emulator(stock_firmata() if kind == "stock" else OUR_FIRMWARE) as uno:
            for pin in bench.INPUT_PINS:
                uno.set(pin, False)
            bench.write_rig(folder, {"uno": uno}, bench.box(devices))
            yield uno


@pytest.mark.parametrize("kind", ["stock", "ours", "nidaq"])
@pytest.mark.parametrize("task", PLAYS)
def test_a_live_session_gives_the_mock_rig_s_trials_and_moves_its_pins(task, kind, tmp_path, cli):
    (settings, pins), devices = PLAYS[task], bench.TASKS[task]
    with wired(kind, devices, tmp_path) as board:
        sets = [part for setting in settings for part in ("--set", setting)]
        run = bench.launch(tmp_path, "run", task, "--subject", "007", "--seed", 5, "--yes", *sets)
        folder = bench.until(sessions.running)[0]["session"]
        for n, pin in enumerate(pins):
            bench.touch(board, pin, folder, n)
            time.sleep(0.15)
        rig.stop()
        assert run.wait() == 0, run.stdout.read()
        session = rig.load(folder)
        for name, device in session.info["wiring"].items():
            for key in {"output", "extend", "light"} & set(device):
                pin = int(device[key]["line"].rpartition("/")[2].removeprefix("line"))
                ons = bench.logged(
                    folder, "output", name if key == "output" else f"{name}.{key}", 1
                )
                assert sum(bool(level) for _, level in board.edges(pin)) == len(ons), name
                assert not board.level(pin)
    rows = [
        f"{n + 1 + (1 - v) / 9},{list(devices)[p - 2]},{v}"
        for n, p in enumerate(pins)
        for v in (1, 0)
    ]
    (script := tmp_path / "script.csv").write_text("\n".join(["time,input,value", *rows]), "utf-8")
    given = dict(setting.split("=") for setting in settings)
    mock = rig.simulate(task, inputs=script, seed=5, settings=given, out=tmp_path, analyse=False)
    live, expected = (s.trials.drop(columns=TIMES, errors="ignore") for s in (session, mock))
    assert live.equals(expected)
    assert len(session.rewards) == len(mock.rewards) >= 2
    assert (session.subject, session.info["simulated"]) == ("007", False)
    assert (session.path / "report.html").exists()
    rig.replay(folder)


def test_one_box_spans_a_card_and_an_arduino_with_sync_mirror_analog_and_reflex(tmp_path, runtime):
    (task := tmp_path / "stimulate.py").write_text(
        "from rig import Beam, Protocol, TtlOut\n"
        "class Stimulate(Protocol):\n"
        "    beam: Beam\n    laser: TtlOut\n    far_laser: TtlOut\n"
        "    async def run(self):\n"
        "        self.reflex(self.beam, self.laser, '5 ms', count=2, period='20 ms')\n"
        "        self.reflex(self.beam, self.far_laser, '30 ms')\n"
        "        await self.wait_for()\n",
        encoding="utf-8",
    )
    devices = {
        "beam": "beam, input: uno/2",
        "laser": "ttl_out, output: uno/5",
        "far_laser": "ttl_out, output: daq/port0/line1",
        "copy": "ttl_out, output: daq/port0/line2, mirror: beam",
        "clock": "sync, output: daq/port0/line3, interval: 0.6 s",
        "detector": "analog, input: daq/ai0",
    }
    with Emulator(OUR_FIRMWARE) as uno, FakeDaq("no-watchdog") as daq:
        uno.set(2, False)
        daq.set_input("ai0", 1.25)
        rig_file = bench.write_rig(tmp_path, {"uno": uno, "daq": daq.board}, bench.box(devices))
        folder = bench.start(task, rig_file)
        bench.until(lambda: bench.logged(folder, "input", "laser.reflex", "armed"))
        uno.set(2, True)
        pulses = uno.wait_for_pulses(5, 2)
        bench.until(lambda: len(bench.logged(folder, "output", "clock", 0)) >= 2)
        rig.stop()
        rises = [sum(level for _, level in daq.edges(f"port0/line{n}")) for n in (1, 2, 3)]
    assert [width for _, width in pulses] == pytest.approx([5000, 5000], abs=60)
    assert rises == [1, 1, len(bench.logged(folder, "output", "clock", 1))]
    assert len(bench.logged(folder, "input", "laser.reflex", "fired")) == 1
    assert len(bench.logged(folder, "output", "laser", 1)) == 2
    edge = bench.logged(folder, "input", "beam")[0]
    assert -0.01 < edge["t"] - edge["t_board"] < 1
    signal = rig.load(folder).analog["detector"]
    assert signal["volts"].median() == pytest.approx(1.25, abs=0.01)
    assert signal["t"].diff().median() == pytest.approx(0.001, rel=0.02)
    rig.replay(folder)
