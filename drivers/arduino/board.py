"""The `arduino` driver: finds the board, learns which firmware it runs, and hands over to it."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

from rig.clock import now
from rig.errors import BadInput, Fault
from rig.hardware.driver import Board, BoardOptions, Line, Listener

from . import firmata, pins, stock
from .link import Link
from .port import Plug, Port, attached, find, real_name

BOOTLOADER = 1_500_000  # a Mega stays in its bootloader for as long as it is spoken to
STARTUP = 8_000_000
WHO = bytes([firmata.END]) + firmata.sysex(firmata.FIRMWARE)


class ArduinoOptions(BoardOptions):
    port: str | None = None
    serial_number: str | None = None


class Arduino(Board):
    Options = ArduinoOptions

    def __init__(self, name: str, place: str, options: Any, lines: Sequence[Line]) -> None:
        super().__init__(name, place, options, lines)
        if not (options.port or options.serial_number):
            raise BadInput(
                f'{place}: say which board, with "port: COM4" or "serial_number: ...". '
                "`rig check` lists both."
            )
        for line in lines:
            pins.check(line)
        self._link: Link | None = None
        self._plug: Plug | None = None

    @classmethod
    def canonical(cls, address: str) -> str:
        return pins.canonical(address)

    @classmethod
    def discover(cls) -> list[dict[str, str]]:
        return [
            {"port": plug.port, "description": plug.description}
            | ({"serial_number": plug.serial_number} if plug.serial_number else {})
            for plug in attached()
        ]

    @cached_property
    def identity(self) -> str:
        with suppress(BadInput):
            return f"arduino {real_name(self._find().port)}"
        return f"arduino {self.options.serial_number}"

    def _find(self) -> Plug:
        known = self._plug or Plug(self.options.port, self.options.serial_number)
        return find(self.place, self.options.port, known.serial_number, known.socket)

    def connect(self, listener: Listener) -> dict[str, bool]:
        self.close()
        plug = self._find()
        port = Port(self.place, plug.port)
        try:
            link = self._greet(port)
            if self._link and link.fingerprint != self._link.fingerprint:
                raise BadInput(
                    f"{self.place}: the board on {plug.port} is not the one that this session "
                    "began with. Plug that one back in."
                )
            link.configure()
        except BaseException:
            port.close()
            raise
        self._link, self._plug = link, plug
        levels = dict(link.levels)
        link.start(self.name, listener)
        return levels

    def _greet(self, port: Port) -> Link:
        """Opening the port may have reset the board, so both ask and wait to be told."""
        began, reports = now(), [b""]
        port.write(WHO)
        again = began + BOOTLOADER
        while now() < began + STARTUP and not port.broken:
            for message in port.splitter.feed(port.read()):
                if message[:2] == WHO[1:3] and len(message) > 5:
                    if message == reports[-1]:  # twice the same, so not garbled
                        return stock.Stock(self.place, port, message, self.lines.values())
                    reports.append(message)
                    again = 0
            if now() > again:
                if again and len(reports) == 1:
                    port.raise_dtr()  # some boards with native USB say nothing without it
                port.write(WHO)
                again = now() + 300_000
        raise BadInput(
            f"{self.place}: the device on {port.name} {port.broken or 'does not answer'}. "
            "Check that this is the board's port, then run `rig flash` to give it firmware."
        )

    def write(self, address: str, on: bool) -> None:
        if self._link:
            self._link.write(address, on)

    def round_trip(self) -> int | None:
        return self._link.round_trip() if self._link else None

    def describe(self) -> dict[str, Any]:
        if not (self._link and self._plug):
            return {}
        return {
            "firmware": self._link.firmware,
            "port": self._plug.port,
            "serial_number": self._plug.serial_number,
        }

    def close(self) -> None:
        if self._link:
            self._link.close()

    def emergency_off(self) -> None:
        try:
            port = Port(self.place, self._find().port, exclusive=False)
        except BadInput as error:
            raise Fault(str(error)) from None
        try:
            if not stock.emergency_off(port, self.lines.values(), 500_000):
                raise Fault(f"{self.place}: the board on {port.name} does not answer.")
        finally:
            port.close()
