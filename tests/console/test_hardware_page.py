import re

import pytest
from playwright.sync_api import expect

from rig.hardware.bench import Bench
from rig.hardware.rig_file import read_rig
from rig.units import Duration
from tests.bench import until
from tests.console.room import answer, dialog, press
from tests.fake_firmata import FakeFirmata

RIG_FILE = """
boards: {uno: {driver: arduino, port: PORT}}
boxes:
  box1:
    well: {type: beam, input: uno/2}
    lamp: {type: light, output: uno/8}
    spout: {type: valve, output: uno/9, rest: 1 ms}
"""


@pytest.fixture
def uno(page, console, tmp_path):
    with FakeFirmata() as board:
        (tmp_path / "rig.yaml").write_text(RIG_FILE.replace("PORT", board.port), encoding="utf-8")
        page.goto(console().url + "#hardware")
        yield board


def test_checks_drive_the_board_and_leave_nothing_on(page, uno, look, tmp_path):
    expect(page.locator("main")).to_contain_text("has no calibration")
    look("hardware")
    press(page, "Connect and check")
    expect(page.locator("main")).to_contain_text("answers in")
    uno.set(2, True)
    expect(page.locator("[data-line=well]")).to_have_class(re.compile(r"\bon\b"))
    press(page, "One drop")
    uno.wait_for_pulses(9, 1)
    look("hardware-connected")

    press(page, "Flush…")
    answer(page, "Flush", {"Seconds": "100"})
    uno.wait_for(9, True)
    page.locator("#stop-all").click()
    answer(page, "Stop all")
    uno.wait_for(9, False)

    press(page, "Connect and check")
    page.get_by_label("hold on").check()
    uno.wait_for(8, True)
    page.close()
    uno.wait_for(8, False)
    assert not uno.level(9)

    def is_free():
        with Bench(read_rig(tmp_path / "rig.yaml")) as bench:
            return not bench.absent

    until(is_free)


@pytest.mark.parametrize("ending", ["terminate", "kill"])
def test_a_console_that_ends_in_a_flush_leaves_the_valve_shut(page, console, tmp_path, ending):
    with FakeFirmata() as uno:
        wired = RIG_FILE.replace("PORT", uno.port).replace("rest: 1 ms", "max_open: 2 min")
        (tmp_path / "rig.yaml").write_text(wired, encoding="utf-8")
        served = console()
        page.goto(served.url + "#hardware")
        press(page, "Connect and check")
        press(page, "Flush…")
        answer(page, "Flush", {"Seconds": "120"})
        uno.wait_for(9, True)
        getattr(served.process, ending)()
        uno.wait_for(9, False, timeout=90)
        assert len(uno.pulses(9)) == 1


def test_a_valve_is_calibrated_from_weighed_batches(page, uno, look, tmp_path):
    press(page, "Connect and check")
    press(page, "Calibrate…")
    dialog(page).get_by_label("The reward").fill("0.05 mL")
    press(dialog(page), "Begin")
    for batch in range(1, 5):
        expect(dialog(page)).to_contain_text(f"batch {batch} of 4")
        dispense = dialog(page).get_by_role("button", name="Dispense")
        count, width = re.findall(r"(\d+) drops of (.*)", dispense.inner_text())[0]
        drops, ms = int(count), Duration(width) * 1000
        if batch == 4:
            dispense.click()
            expect(dialog(page)).to_contain_text("Done")
            assert len(uno.wait_for_pulses(9, drops)) == drops
        dialog(page).get_by_label("Weight").fill(f"{drops * (ms - 5) * 0.002:.3f}")  # 2 mL/s
        press(dialog(page), "Next")
    expect(dialog(page)).to_contain_text("takes 30 ms")
    look("calibration")
    answer(page, "Save")
    expect(page.locator("main")).to_contain_text("calibrated 2")
    stored = read_rig(tmp_path / "rig.yaml").box("box1").devices["spout"].calibration
    assert stored.open_time(0.05) == pytest.approx(0.03, abs=2e-4)
