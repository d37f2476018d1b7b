"""`rig check` and `rig calibrate`, on the mock driver, a fake NI device and an emulated Uno."""

import os
import re
import signal
import subprocess
import sys
import threading
from datetime import date, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

import rig
from rig.errors import BadInput, Fault
from rig.hardware.bench import Bench, Stopped
from rig.hardware.calibration import (
    Weighing,
    fit_calibration,
    store_calibration,
    stored_calibration,
)
from rig.hardware.rig_file import read_rig
from rig.hardware.weighing import Step, conclude, next_step
from rig.hardware.wiring import parse_device
from rig.units import Duration
from tests.bench import until
from tests.conftest import RIG
from tests.emulator import OUR_FIRMWARE, Emulator
from tests.fake_daq import FakeDaq

LEVER, EXTEND, VALVE, FEEDER, POKE = (f"port0/line{n}" for n in range(5))
RIG_FILE = """
boards:
  daq: BOARD
boxes:
  box1:
    lever: {type: lever, input: daq/port0/line0, extend: daq/port0/line1}
    valve: {type: valve, output: daq/port0/line2, flow: 0.5 mL/s, max_open: 20 s, rest: 1 ms}
    feeder: {type: feeder, output: daq/port0/line3, pulse: 20 ms}
    poke: {type: poke, input: daq/port0/line4}
"""
TRACK = """
boards: {b: {driver: mock}}
boxes:
  track:
    left_well: {type: beam, input: b/1}
    right_well: {type: beam, input: b/2}
    left_valve: {type: valve, output: b/3, rest: 1 ms}
    right_valve: {type: valve, output: b/4, flow: 1 mL/s}
"""


@pytest.fixture
def path(tmp_path, cli):
    return tmp_path / "rig.yaml"


@pytest.fixture
def daq(path):
    with FakeDaq("no-watchdog") as daq:
        path.write_text(RIG_FILE.replace("BOARD", daq.board), "utf-8")
        yield daq


def start(path, *arguments):
    return subprocess.Popen(
        [RIG, *arguments, "--rig", str(path)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        encoding="utf-8",
        env=os.environ | {"PYTHONUNBUFFERED": "1", "PYTHONUTF8": "1"},
    )


def read_until(process, text):
    seen = ""
    while not seen.endswith(text):
        assert (character := process.stdout.read(1)), seen
        seen += character
    return seen


def type_in(process, text):
    process.stdin.write(text)
    process.stdin.flush()


def weighings(*rows):
    return [Weighing(open=f"{ms} ms", drops=100, total=f"{ml} mL") for ms, ml in rows]


def test_without_a_rig_file_it_lists_what_is_attached(cli):
    assert "rig init" in cli("check").stdout
    assert "no such rig file" in cli("check", "--quick", status=2).stderr


def test_the_quick_check_names_a_stuck_input_and_a_stale_calibration(cli, daq, path):
    old = fit_calibration(weighings((20, 1), (40, 2)))
    old = old.model_copy(update={"date": date.today() - timedelta(31)})
    store_calibration(path, "box1", "valve", old)
    daq.set_input(POKE, True)
    shown = cli("check", "--quick", status=1).stdout
    assert "lever idle, poke ACTIVE" in shown and "round trip" in shown
    assert "box1.poke is active" in shown and "box1.valve was calibrated 31 days ago" in shown
    assert not any(map(daq.edges, (EXTEND, VALVE, FEEDER)))


def test_inputs_show_live_and_outputs_fire_on_request(daq, path):
    with start(path, "check") as process:
        read_until(process, "> ")
        daq.set_input(LEVER, True)
        read_until(process, "box1.lever ACTIVE")
        shown, _ = process.communicate("1 on\nfeeder\nvalve on\nfeedr\nq\n")
    assert "cannot be held on" in shown and 'no output "feedr"' in shown
    assert [len(daq.edges(line)) for line in (FEEDER, VALVE, EXTEND)] == [2, 0, 2]
    assert process.returncode == 0


def test_the_guided_pass_covers_every_box_and_lists_what_failed(daq, path):
    second = "  box2:\n    laser: {type: ttl_out, output: daq/port0/line9}\n"
    path.write_text(path.read_text("utf-8") + second, "utf-8")
    with start(path, "check", "--guided") as process:
        type_in(process, "y\n")
        read_until(process, "press Enter")
        daq.wait_for(EXTEND, True)
        for level, word in (True, "ACTIVE"), (False, "idle"):
            daq.set_input(LEVER, level)
            read_until(process, f"box1.lever {word}")
        shown, _ = process.communicate("\ny\nn\ny\nr\nn\ny\n\n")
    assert re.findall("! (.*?)[;\n]", shown) == [
        "box1.poke never changed",
        "box1.feeder did not work",
    ]
    assert [len(daq.edges(line)) for line in (EXTEND, VALVE, FEEDER, "port0/line9")] == [2, 2, 4, 0]
    assert process.returncode == 1


@pytest.mark.parametrize("ending", ["SIGINT", "SIGHUP", "kill"])
def test_a_flush_that_is_cut_short_leaves_the_valve_shut(daq, path, ending):
    if ending != "kill" and sys.platform == "win32":
        pytest.skip("Windows sends these only to a whole console")
    with start(path, "check", "--flush", "2 min") as process:
        daq.wait_for(VALVE, True, timeout=120)
        process.kill() if ending == "kill" else process.send_signal(getattr(signal, ending))
    daq.wait_for(VALVE, False, timeout=120)
    assert len(daq.edges(VALVE)) == 2


def test_a_flush_is_bounded_and_keeps_within_max_open(daq, path):
    path.write_text(path.read_text("utf-8").replace("20 s", "50 ms"), "utf-8")
    with Bench(read_rig(path)) as bench:
        for seconds in (0, 121):
            with pytest.raises(BadInput, match="at most 2 min"):
                bench.flush("box1", "valve", seconds)
        with pytest.raises(BadInput, match='no valve "feeder"'):
            bench.flush("box1", "feeder", 1)
        bench.flush("box1", "valve", 0.12)
        until(lambda: len(daq.edges(VALVE)) >= 6)
    assert len(daq.edges(VALVE)) == 6


def test_another_thread_can_stop_an_action(daq, path):
    with Bench(read_rig(path)) as bench:
        threading.Thread(target=lambda: daq.wait_for(VALVE, True) or bench.stop()).start()
        with pytest.raises(Stopped):
            bench.flush("box1", "valve", 100)
        daq.wait_for(VALVE, False)


def test_a_board_in_use_is_left_alone_and_the_other_boxes_are_checked(cli, daq, path):
    more = path.read_text("utf-8").replace("boards:", "boards:\n  b: {driver: mock}")
    path.write_text(more + "  box2:\n    beam: {type: beam, input: b/1}\n", "utf-8")
    with Bench(read_rig(path), "box1"):
        done = cli("check", "--quick", status=2)
    assert "box2: beam idle" in done.stdout and "boards.daq: in use" in done.stderr
    assert rig.check(path).inputs.keys() == {"box1", "box2"}


def test_a_board_lost_while_firing_is_a_fault(daq, path):
    with Bench(read_rig(path)) as bench, pytest.raises(Fault, match="removed"):
        bench.pulses("box1", "valve", 0.01, 5000, daq.remove)


def test_loopback_times_pulses_on_spare_lines_and_refuses_used_ones(cli, daq, path):
    daq.wire("port0/line8", "port0/line9")
    shown = cli("check", "--loopback", "daq/p0.8", "daq/p0.9", "--pulses", 5).stdout
    assert "5 pulses came back, and 0 were missed" in shown and len(daq.edges("port0/line8")) == 10
    with pytest.raises(BadInput, match="is also box1.valve.output"):
        rig.loopback(f"daq/{VALVE}", "daq/p0.9", path)
    with pytest.raises(BadInput, match="must not be pulsed"):
        rig.loopback("valve", "poke", path)
    with pytest.raises(Fault, match="no pulse came back"):
        rig.loopback("daq/p0.10", "daq/p0.11", path, pulses=1)


def test_our_firmware_is_checked_and_gives_one_whole_pulse(cli, path):
    with Emulator(OUR_FIRMWARE) as uno:
        feeder = "{feeder: {type: feeder, output: uno/8, pulse: 20 ms}}"
        path.write_text(
            f"boards: {{uno: {{driver: arduino, port: {uno.port}}}}}\nboxes: {{box1: {feeder}}}",
            "utf-8",
        )
        assert "round trip" in cli("check", answers="feeder\n", status=0).stdout
        uno.wait_for_pulses(8, 1)
        ((_, width),) = uno.pulses(8)
        assert width > 19_900  # a starved emulator's times stretch, and never shrink


@given(
    flow=st.floats(0.03, 2),
    dead=st.floats(-0.003, 0.015),
    opening=st.floats(0.015, 2.5),
)
def test_the_guided_steps_recover_a_valve_and_bracket_its_reward(flow, dead, opening):
    valve = parse_device({"type": "valve", "output": "b/1"}, "rig.yaml", "valve")
    reward, done = flow * opening, []
    while step := next_step(valve, reward, done):
        done.append(step.weighed(1.03 * step.drops * flow * (step.open - dead), density=1.03))
    calibration = conclude(reward, done)
    assert calibration.smallest < reward < calibration.largest
    assert calibration.open_time(reward) == pytest.approx(dead + opening, rel=1e-3)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([(20, 1), (20, 1.1)], "two or more open times"),
        ([(20, 2), (40, 1)], "no more liquid"),
        ([(20, 1), (40, 2.9), (60, 3)], "off a straight line"),
    ],
)
def test_weighings_that_make_no_line_are_refused(rows, message):
    with pytest.raises(BadInput, match=message):
        fit_calibration(weighings(*rows))


def test_milligrams_typed_as_grams_are_caught():
    with pytest.raises(BadInput, match="was it 520 mg"):
        Step(Duration(0.1), 20).weighed(520)


def test_a_calibration_is_stored_with_its_date_and_governs_sessions(cli, path, tmp_path):
    path.write_text(TRACK, "utf-8")
    first = store_calibration(
        path, "track", "left_valve", fit_calibration(weighings((9, 1), (18, 2)))
    )
    before = first.read_bytes()
    # A valve of 4 mL/s. The second weight is typed badly, and the last wrongly and then again.
    answers = "\n8\n\nlots\n2,25\n\n1500 mg\n\n0.45\n3\n\n1.05\n"
    shown = cli("calibrate", "left_valve", "--volume", "0.3 mL", answers=answers).stdout
    assert "off a straight line" in shown and "0.3 mL takes 75.0 ms" in shown
    stored = stored_calibration(path, "track", "left_valve")
    assert (stored.date, stored.flow, len(stored.weighings)) == (date.today(), 4, 3)
    assert [file.read_bytes() for file in first.parent.glob("earlier/*")] == [before]

    def simulate(reward):
        settings = {"reward": reward, "duration": "2 min"}
        return rig.simulate(
            "linear-track", rig=path, seed=1, settings=settings, out=tmp_path, analyse=False
        )

    opened = [e["t"] for e in simulate("0.2 mL").log if e.get("name") == "left_valve"]
    assert opened[1] - opened[0] == pytest.approx(0.05)
    with pytest.raises(BadInput, match="not calibrated near 0.01 mL"):
        simulate("10 uL")


def test_an_abandoned_calibration_stores_nothing(cli, path):
    path.write_text(TRACK, "utf-8")
    assert "Stopped" in cli("calibrate", "--volume", "10 uL", status=1).stderr
    assert 'did you mean "left_valve"' in cli("calibrate", "left_valv", status=2).stderr
    assert stored_calibration(path, "track", "left_valve") is None


def test_a_calibration_with_an_ambiguous_date_gets_its_mend(path):
    given = "calibration: {date: 02/01/2027, flow: 1 mL/s, smallest: 1 uL, largest: 2 uL}"
    path.write_text(TRACK.replace("flow: 1 mL/s", given), "utf-8")
    with pytest.raises(BadInput, match="right_valve.calibration.date.*year-month-day"):
        read_rig(path)
