"""What holds whichever firmware answers. The fake board takes the same tests as the real ones."""

import pytest

from rig.errors import BadInput, Fault
from rig_drivers.arduino import port
from tests.bench import until
from tests.drivers.arduino.bench import (
    BEAM,
    BOX,
    FAN,
    LEVER,
    LIGHT,
    VALVE,
    Heard,
    arduino,
    connected,
    line,
)
from tests.emulator import OUR_FIRMWARE, Emulator, stock_firmata
from tests.fake_firmata import FakeFirmata

BOARDS = {
    "fake 2.4": lambda: FakeFirmata((2, 4)),
    "fake 2.5": FakeFirmata,
    "stock": lambda: Emulator(stock_firmata()),
    "ours": lambda: Emulator(OUR_FIRMWARE),
}


@pytest.fixture(params=BOARDS, scope="module")
def plugged(request):
    with BOARDS[request.param]() as board:
        yield board


@pytest.fixture
def uno(plugged):
    for pin, level in ((LEVER, False), (BEAM, None), (15, None)):
        plugged.set(pin, level)
    return plugged


def test_ready_means_that_every_input_is_known(uno):
    uno.set(LEVER, True)
    with connected(uno.port) as (board, heard):
        assert heard.levels == {"2": True, "4": False}  # the beam is held up by its pull-up
        assert board.round_trip() > 0
        assert board.describe()["port"] == uno.port
        assert heard.edges == []


@pytest.mark.parametrize("direct", [True, False], ids=["as a file", "as on Windows"])
def test_edges_and_commands_pass_with_their_polarity(uno, direct, monkeypatch):
    monkeypatch.setattr(port, "DIRECT", direct)
    lines = (*BOX, line("A0", "output", active_low=True), line("A1", "input", active_low=True))
    with connected(uno.port, lines) as (board, heard):
        for count, change in enumerate([(LEVER, True), (BEAM, False), (15, False), (BEAM, None)]):
            uno.set(*change)
            until(lambda: len(heard.edges) > count)  # noqa: B023
        assert heard.edges == [("2", True), ("4", True), ("A1", True), ("4", False)]
        uno.wait_for(14, True)
        board.write("A0", True)
        board.write("9", True)
        uno.wait_for(LIGHT, True)
        assert [uno.level(pin) for pin in (VALVE, FAN, 14)] == [False, True, False]


def test_closing_leaves_each_output_at_its_safe_level(uno):
    with connected(uno.port) as (board, heard):
        board.write("10", False)
        board.write("8", True)
        uno.wait_for(VALVE, True)
    board.close()
    board.write("8", True)
    uno.wait_for(VALVE, False)
    uno.wait_for(FAN, True)
    assert heard.losses == []


def test_reconnecting_moves_no_output(uno):
    with connected(uno.port, (*BOX, line(7, "output", active_low=True))) as (board, heard):
        board.round_trip()
        uno.wait_for(7, True)
        before = [uno.edges(pin) for pin in (VALVE, FAN, 7)]
        board.close()
        board.connect(heard)
        board.write("9", True)
        uno.wait_for(LIGHT, True)
        assert [uno.edges(pin) for pin in (VALVE, FAN, 7)] == before


def test_another_process_can_turn_everything_off(uno):
    lines = (*BOX, line("A2", "output"))
    with connected(uno.port, lines) as (board, _):
        board.write("8", True)
        board.write("A2", True)
        uno.wait_for(16, True)
        board._link.port.close()  # as if killed: not another byte
    arduino(uno.port, lines).emergency_off()
    uno.wait_until(lambda: [uno.level(pin) for pin in (VALVE, 16, FAN)] == [False, False, True])


def test_emergency_off_says_when_it_reached_nothing(uno):
    uno.mute()
    try:
        with pytest.raises(Fault, match="does not answer"):
            arduino(uno.port).emergency_off()
    finally:
        uno.mute(False)
    with pytest.raises(Fault, match="there is no port"):
        arduino(uno.port + "-gone").emergency_off()


@pytest.mark.parametrize("mishap", ["unplug", "reset", "mute"])
def test_a_lost_board_is_noticed_and_can_come_back(uno, mishap):
    with connected(uno.port) as (board, heard):
        board.write("8", True)
        uno.wait_for(VALVE, True)
        opened = len([edge for edge in uno.edges(VALVE) if edge[1]])
        getattr(uno, mishap)()
        until(lambda: heard.losses)
        board.write("8", True)
        board.close()
        uno.set(LEVER, True)
        uno.replug() if mishap == "unplug" else uno.mute(False)
        again = Heard()
        assert board.connect(again) == {"2": True, "4": False}
        uno.wait_for(VALVE, False)
        uno.set(BEAM, False)
        until(lambda: again.edges == [("4", True)])
    assert len(heard.losses) == 1 and '"uno"' in heard.losses[0]
    assert heard.edges == again.losses == []
    assert len([edge for edge in uno.edges(VALVE) if edge[1]]) == opened


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ([line(22, "input")], "box1.pin22: this board has no digital pin 22; use 2 to 13 or A0 to"),
        ([line("A6", "input")], "no digital pin A6; use 2 to 13 or A0 to A5"),
        ([line(14, "input"), line("A0", "output")], "A0 is the same pin as 14"),
    ],
)
def test_a_pin_that_the_board_lacks_is_refused_before_any_output_moves(uno, lines, message):
    before = uno.edges(12)
    with pytest.raises(BadInput, match=message):
        arduino(uno.port, [line(12, "output", safe_on=True), *lines]).connect(Heard())
    with connected(uno.port):
        assert uno.edges(12) == before


def test_an_input_of_earlier_wiring_hides_no_edge(uno):
    uno.set(3, False)
    with connected(uno.port, [line(3, "input")]):
        pass
    with connected(uno.port) as (_, heard):
        uno.set(3, True)
        uno.set(LEVER, True)
        until(lambda: heard.edges == [("2", True)])
