"""A light stand-in for an Uno with StandardFirmata: one sleeping thread behind a pty.

    with FakeFirmata() as uno:      # the rig file's port is uno.port
        uno.set(2, True)
        uno.wait_for(8, True)

It has the same methods as `tests.emulator.Emulator`, which runs the real firmware.
"""

import os
import re
import select
import threading

from rig.clock import now
from tests.cable import BenchBoard, Cable

INPUT, OUTPUT, ANALOG, PULL_UP = 0, 1, 2, 11
COMMAND = re.compile(
    rb"\xf0[^\xf7]*(?:\xf7|\Z)|[\x90-\x9f\xf4\xf5][\0-\x7f]{0,2}|[\xd0-\xdf][\0-\x7f]?|[\xf9\xff]"
)


class FakeFirmata(BenchBoard):
    def __init__(self, version=(2, 5), pins=20, analog=6):
        """A Mega has 70 pins, 16 of them analog."""
        super().__init__()
        self.version, self._pins, self._a0 = version, range(pins), pins - analog
        self.cable, self._driven, self._rest = Cable(self.port), {}, b""
        self._wake, self._waker = os.pipe()
        self._running = True
        self.reset()
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def set(self, pin, level):
        """Drives an input (None lets go of it), and returns when."""
        with self._changed:
            self._driven[pin] = level
            return self._report(pin >> 3)

    def reset(self):
        with self._changed:
            self._clear()
            self.cable.write(bytes((0xF9, *self.version)) + self._firmware())

    def unplug(self):
        """The board loses its power too."""
        with self._changed:
            self.cable.unplug()
            for pin in self._pins:
                self._record(pin, now(), None)
        os.write(self._waker, b".")

    def replug(self):
        with self._changed:
            self.cable.plug()
            self.reset()
        os.write(self._waker, b".")

    def mute(self, muted=True):
        """Nothing passes either way, and the port stays."""
        self.cable.muted = muted

    def noise(self, drop=0.0, double=0.0, garble=0.0, seed=0):
        """The odds for each byte, both ways."""
        self.cable.noise(drop, double, garble, seed)

    def close(self):
        if self._running:
            self._running = False
            self.unplug()
            self._thread.join()
            os.close(self._wake)
            os.close(self._waker)
            self._folder.cleanup()

    def _serve(self):
        while self._running:
            end = self.cable.end
            try:
                ready = select.select([self._wake] + [end] * (end is not None), [], [])[0]
            except OSError:  # unplugged just now
                continue
            if self._wake in ready:
                os.read(self._wake, 64)
            self.take_commands()

    def take_commands(self):
        with self._changed:
            data, self._rest = self._rest + self.cable.read(), b""
            time = now()
            for found in COMMAND.finditer(data):
                command = found[0]
                size = {0x9: 3, 0xD: 2}.get(command[0] >> 4, 1 if command[0] > 0xF5 else 3)
                if command[-1] == 0xF7 if command[0] == 0xF0 else len(command) == size:
                    self._obey(command, time)
                elif found.end() == len(data):
                    self._rest = command

    def stop_thread(self):
        """Leaves it to the caller to call `take_commands`, so that no thread blurs a timing."""
        self._running = False
        os.write(self._waker, b".")
        self._thread.join()
        self._running = True

    def _clear(self):
        self._modes, self._written, self._reported = {}, {}, {}
        for pin in self._pins[2:]:
            self._set_mode(pin, OUTPUT if pin < self._a0 else ANALOG, now())

    def _set_mode(self, pin, mode, time):
        self._modes[pin], self._written[pin] = mode, mode == PULL_UP
        self._record(pin, time, False if mode == OUTPUT else None)

    def _write(self, pin, level, time):
        if self._modes.get(pin) in (INPUT, OUTPUT) and self._written[pin] != level:
            self._written[pin] = level
            if self._modes[pin] == OUTPUT:
                self._record(pin, time, level)

    def _report(self, port, always=False):
        levels = 0
        for pin in range(port * 8, port * 8 + 8):
            if self._modes.get(pin) in (INPUT, PULL_UP):
                driven = self._driven.get(pin)
                levels |= bool(self._written[pin] if driven is None else driven) << (pin & 7)
        time = now()
        if always or self._reported.get(port, levels) != levels:
            self._reported[port] = levels
            self.cable.write(bytes((0x90 | port, levels & 0x7F, levels >> 7)))
        return time

    def _firmware(self):
        name = "StandardFirmata.ino".encode("utf-16-le")
        return bytes((0xF0, 0x79, *self.version, *name, 0xF7))

    def _obey(self, command, time):
        kind, port, recent = command[0], command[0] & 0x0F, self.version >= (2, 5)
        if kind >> 4 == 0x9:
            for bit in range(8):
                self._write(port * 8 + bit, bool((command[1] | command[2] << 7) >> bit & 1), time)
            self._report(port)
        elif kind >> 4 == 0xD and command[1]:
            self._report(port, always=True)
        elif kind >> 4 == 0xD:
            self._reported.pop(port, None)
        elif kind == 0xF4 and command[1] in self._modes and (recent or command[2] != PULL_UP):
            self._set_mode(command[1], command[2], time)
            self._report(command[1] >> 3)
        elif kind == 0xF5 and recent:
            self._write(command[1], bool(command[2]), time)
        elif kind == 0xF9:
            self.cable.write(bytes((0xF9, *self.version)))
        elif kind == 0xFF:
            self._clear()
        elif kind == 0xF0:
            self.cable.write(self._answer(command[1], command[2:-1]))

    def _answer(self, query, about):
        if query == 0x79:
            return self._firmware()
        if query == 0x69:
            body = [pin - self._a0 if pin >= self._a0 else 0x7F for pin in self._pins]
        elif query == 0x6B:
            digital = [INPUT, 1, OUTPUT, 1] + [PULL_UP, 1] * (self.version >= (2, 5))
            each = (digital * (p > 1) + [ANALOG, 10] * (p >= self._a0) for p in self._pins)
            body = [byte for modes in each for byte in (*modes, 0x7F)]
        elif query == 0x6D and about and (pin := about[0]) in self._pins:
            body = [pin, self._modes.get(pin, OUTPUT), self._written.get(pin, 0)]
        else:
            return b""
        return bytes((0xF0, query + 1, *body, 0xF7))
