"""The real avrdude, against a stand-in for an Uno's bootloader (Atmel's note AVR061)."""

import select
import shutil
import threading

import pytest

from tests.cable import Cable
from tests.drivers.arduino.bench import connected
from tests.emulator import OUR_FIRMWARE
from tests.fake_firmata import FakeFirmata

pytestmark = pytest.mark.skipif(not shutil.which("avrdude"), reason="no avrdude")
ARGUMENTS = {0x41: 1, 0x42: 20, 0x45: 5, 0x55: 2, 0x56: 4, 0x64: 3, 0x74: 3}


class Bootloader(threading.Thread):
    def __init__(self, port):
        super().__init__(daemon=True)
        self.cable, self.inbox, self.running = Cable(port), b"", True
        self.memory, self.signature = bytearray(b"\xff" * 32768), b"\x1e\x95\x0f"

    def take(self, count):
        while len(self.inbox) < count:
            if not self.running:
                raise EOFError
            select.select([self.cable.end], [], [], 0.05)
            self.inbox += self.cable.read()
        data, self.inbox = self.inbox[:count], self.inbox[count:]
        return data

    def run(self):
        try:
            while True:
                self.answer(*self.take(1))
        except EOFError:
            self.cable.unplug()

    def answer(self, command):
        arguments = self.take(ARGUMENTS.get(command, 0))
        reply = {0x41: b"\x04", 0x56: b"\0", 0x75: self.signature}.get(command, b"")
        if command == 0x55:
            self.address = 2 * int.from_bytes(arguments, "little")
        elif command in (0x64, 0x74):
            size = int.from_bytes(arguments[:2])
            page = slice(self.address, self.address + size)
            if command == 0x64:
                self.memory[page] = self.take(size)
            else:
                reply = bytes(self.memory[page])
        self.take(1)
        self.cable.write(b"\x14" + reply + b"\x10")


@pytest.fixture
def uno(tmp_path):
    (board := Bootloader(tmp_path / "port")).start()
    yield board
    board.running = False
    board.join()


def test_the_packaged_image_is_written(cli, uno):
    read_hex = pytest.importorskip("tests.chip").read_hex
    assert "verified" in cli("flash", "--port", uno.cable.port).stdout
    assert uno.memory.rstrip(b"\xff") == read_hex(OUR_FIRMWARE).rstrip(b"\xff")


def test_another_chip_is_left_as_it_was(cli, uno):
    uno.signature = b"\x1e\x94\x06"
    said = cli("flash", "--port", uno.cable.port, status=1).stderr
    assert "could not flash" in said and "signature" in said
    assert set(uno.memory) == {0xFF}


def test_a_wrong_model_or_port_gets_its_mend(cli, tmp_path):
    assert "Arduino IDE" in cli("flash", "due", "--port", "COM4", status=2).stderr
    assert "there is no port" in cli("flash", "--port", tmp_path / "none", status=2).stderr
    with FakeFirmata() as busy, connected(busy.port):
        assert "is in use" in cli("flash", "--port", busy.port, status=2).stderr
