"""A board that needs no hardware. Its sessions are marked as simulated."""

from rig.hardware.driver import Board, Listener


class MockBoard(Board):
    simulated = True
    debounces = True  # nothing here bounces

    @property
    def identity(self) -> str:
        return self.place

    def connect(self, listener: Listener) -> dict[str, bool]:
        return {a: False for a, line in self.lines.items() if line.direction == "input"}

    def write(self, address: str, on: bool) -> None:
        """There is no pin to move: the log and the virtual animal get outputs from the engine."""

    def close(self) -> None:
        """Nothing was opened."""

    def emergency_off(self) -> None:
        """Nothing can be left on."""
