import os

import pytest

from rig.errors import BadInput
from tests.bench import until
from tests.drivers.arduino.bench import LEVER, LIGHT, VALVE, Heard, arduino, connected, line
from tests.fake_firmata import FakeFirmata


@pytest.fixture
def uno():
    with FakeFirmata() as board:
        yield board


def test_an_active_low_valve_is_refused(uno):
    valve = line(VALVE, "output", active_low=True, max_open=10**6)
    with pytest.raises(BadInput, match="pin8: StandardFirmata 2.5 drives every pin low.*rig flash"):
        arduino(uno.port, [valve]).connect(Heard())


def test_a_version_that_cannot_report_levels_is_refused():
    with FakeFirmata((2, 3)) as old, pytest.raises(BadInput, match="2.3 is too old"):
        arduino(old.port).connect(Heard())


def test_an_unfinished_sysex_swallows_nothing(uno):
    file = os.open(uno.port, os.O_WRONLY | os.O_NOCTTY)
    os.write(file, b"\xf0\x71a")
    os.close(file)
    with connected(uno.port) as (_, heard):
        assert heard.levels == {"2": False, "4": False}


def test_a_lost_command_and_a_lost_report_are_made_good(uno):
    with connected(uno.port) as (board, heard):
        board.write("9", True)
        uno.wait_for(LIGHT, True)
        uno.mute()
        uno.set(LEVER, True)
        uno.cable.muted = False
        uno._write(LIGHT, False, 0)
        uno.wait_for(LIGHT, True)
        until(lambda: heard.edges == [("2", True)])


@pytest.mark.parametrize(
    "damaged",
    [
        b"\x90\x14",
        b"\x90\x00",
        b"\x90\x00\x00\x00",
        b"\x90\x14\x14\x00",
        b"\x14\x00",
        b"\x90\x7f\x01",
    ],
)
def test_a_damaged_report_is_no_input(uno, damaged):
    with connected(uno.port) as (board, heard):
        uno.cable.write(damaged)
        board.round_trip()
        uno.set(LEVER, True)
        until(lambda: heard.edges)
        assert heard.edges == [("2", True)]


def test_a_reset_that_the_board_does_not_announce_is_noticed(uno):
    with connected(uno.port) as (_, heard):
        with uno._changed:
            uno._clear()  # as a stray 0xFF does
        until(lambda: heard.losses)
        assert "was reset" in heard.losses[0]


def test_a_stuck_port_drops_commands_and_is_lost(uno):
    with connected(uno.port) as (board, heard), uno._changed:  # the board reads nothing
        for count in range(100_000):
            board.write("9", count % 2 == 0)
        until(lambda: heard.losses)
        assert "has stopped taking commands" in heard.losses[0]
