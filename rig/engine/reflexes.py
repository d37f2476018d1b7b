"""Reflexes: on this edge, pulse that output.

Arming a board races with edges, so the engine never infers what a board did: it logs a
board's pulses only when the board reports a firing.
"""

from dataclasses import dataclass
from typing import Self

from rig.engine.outputs import Outputs


@dataclass(frozen=True, eq=False)
class Reflex:
    """Armed until `cancel`, or the end of its `with`."""

    owner: "Reflexes"
    trigger: str
    on_onset: bool
    output: str
    train: tuple[int, int, int]  # width, count, period

    @property
    def on_board(self) -> bool:
        return (self.trigger, self.output) in self.owner.outputs.box.board_reflexes

    def cancel(self) -> None:
        if self.owner.armed.get(self.output) is self:
            del self.owner.armed[self.output]
            self.owner.command(self, False)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.cancel()


class Reflexes:
    def __init__(self, outputs: Outputs) -> None:
        self.outputs = outputs
        self.armed: dict[str, Reflex] = {}
        self._awaited: dict[str, list[Reflex]] = {}  # sent, and not yet acknowledged
        self._on_board: dict[str, Reflex] = {}

    def arm(self, trigger: str, on_onset: bool, output: str, train: tuple[int, int, int]) -> Reflex:
        if output in self.armed:
            self.armed[output].cancel()
        reflex = Reflex(self, trigger, on_onset, output, train)
        if not self.outputs.locked:
            self.armed[output] = reflex
            self.command(reflex, True)
        return reflex

    def command(self, reflex: Reflex, arm: bool) -> None:
        if reflex.on_board and arm:
            self._awaited.setdefault(reflex.output, []).append(reflex)
            self.outputs.hardware.arm(reflex.trigger, reflex.on_onset, reflex.output, *reflex.train)
        elif reflex.on_board:
            self.outputs.hardware.disarm(reflex.output)

    def command_all(self, arm: bool) -> None:
        for reflex in self.armed.values():
            self.command(reflex, arm)

    def forget_board(self) -> None:
        """A board that was lost acknowledges nothing that it was sent before."""
        self._awaited.clear()

    def edge(self, name: str, active: bool) -> None:
        for reflex in self.armed.values():
            due = reflex.trigger == name and reflex.on_onset == active and not reflex.on_board
            if due and not self.outputs.is_pulsing(reflex.output):
                self.outputs.pulse(reflex.output, *reflex.train, reflex=True)

    def news(self, output: str, news: str) -> None:
        if news == "armed" and self._awaited.get(output):
            self._on_board[output] = self._awaited[output].pop(0)
        elif news == "fired" and output in self._on_board:
            self.outputs.follow(output, *self._on_board[output].train, reflex=True)
