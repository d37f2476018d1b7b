"""An ATmega2560 in simavr, wired as a Mega. It has the methods of `tests.chip.Chip`."""

import ctypes
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import pytest

from tests.chip import MHZ, read_hex

# Where each port's input register is. Its direction and output registers follow.
PORTS = dict(zip("ABCDEFGHJKL", [*range(0x20, 0x35, 3), *range(0x100, 0x10C, 3)], strict=True))
# Each run is a port, and its bits in the order of the Arduino pins.
WIRING = "E0145 G5 E3 H3456 B4567 J10 H10 D3210 A01234567 C76543210 D7 G210 L76543210 B3210"
PINS = [
    (PORTS[run[0]], 1 << int(bit))
    for run in [*WIRING.split(), "F01234567", "K01234567"]
    for bit in run[1:]
]


class _Shared(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.POINTER(ctypes.c_uint8)),
        ("cycle", ctypes.c_uint64),
        ("pins_written", ctypes.c_int),
        ("said", ctypes.c_uint16),
        ("told", ctypes.c_uint16),
        ("saying", ctypes.c_uint8 * 2**16),
        ("telling", ctypes.c_uint8 * 2**16),
    )


@cache
def simavr():
    if not Path("/usr/include/simavr").exists():
        pytest.skip("the Mega's emulator needs Debian's libsimavr-dev")
    with tempfile.TemporaryDirectory() as folder:
        source, built = Path(__file__).with_suffix(".c"), Path(folder, "mega.so")
        command = ["cc", "-O2", "-shared", "-fPIC", source, "-lsimavr", "-lelf", "-o", built]
        subprocess.run(command, check=True)
        library = ctypes.CDLL(str(built))
    library.make.restype = ctypes.POINTER(_Shared)
    return library


class MegaChip:
    def __init__(self, image):
        code = read_hex(image)
        self._chip = simavr().make(code, len(code))
        self._shared, self._read = self._chip.contents, 0
        for port in PORTS.values():
            simavr().take_port(self._chip, port)
        self.edges, self._outside = [], {}
        self._levels = dict.fromkeys(range(2, len(PINS)))

    @property
    def time(self):
        return self._shared.cycle / MHZ

    def _look(self, pins):
        data = self._shared.data
        for pin in pins:
            port, bit = PINS[pin]
            written = bool(data[port + 2] & bit)  # on an input, that is its pull-up
            level = written if data[port + 1] & bit else None
            high = next(x for x in (level, self._outside.get(pin), written) if x is not None)
            data[port] = data[port] & ~bit | bit * high
            if level != self._levels[pin]:
                self._levels[pin] = level
                self.edges.append((pin, self.time, level))

    def run_to(self, time):
        until = max(0, round(time * MHZ))
        while self._shared.cycle < until:
            assert simavr().run(self._chip, ctypes.c_uint64(until)), "the chip has crashed"
            if self._shared.pins_written:
                self._look(self._levels)

    def set(self, pin, level):
        self._outside[pin] = level
        self._look([pin])

    def reset(self):
        simavr().reset(self._chip)
        self._look(self._levels)

    def baud(self):
        return MHZ * 10**6 / simavr().cycles_a_bit(self._chip)

    def write(self, data):
        for byte in data:
            self._shared.telling[self._shared.told] = byte
            self._shared.told += 1

    def read(self):
        first, self._read = self._read, self._shared.said
        saying = self._shared.saying
        return bytes(saying[(first + n) % 2**16] for n in range((self._read - first) % 2**16))
