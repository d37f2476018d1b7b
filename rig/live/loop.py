"""The lock under which every engine steps, and the beat that proves it is still free."""

from threading import RLock
from typing import TYPE_CHECKING

from rig.clock import now
from rig.hardware.alarm import Alarm
from rig.live.vitals import BEAT

if TYPE_CHECKING:
    from rig.live.board import LiveBoard
    from rig.live.box import LiveBox

TICK = 50_000
SUSPEND = 1_000_000  # the supervisor ends any shorter stall that is ours alone


class Loop:
    def __init__(self, vitals: memoryview) -> None:
        self.vitals, self.lock, self.alarm = vitals, RLock(), Alarm("timers")
        self.boxes: dict[int, LiveBox] = {}
        self.boards: dict[str, LiveBoard] = {}  # by identity
        self.beat = now()
        self.alarm.at(self.beat, self._tick, precise=False)

    def wake_from_suspend(self, woke: int) -> None:
        """Protocol time must not run through a suspend, so the gap opens at the last beat."""
        slept, self.beat = self.beat, woke
        message = f"the computer stood still for {(woke - slept) / 1e6:.0f} s"
        for box in list(self.boxes.values()):
            box.step("fault", "suspend", message, {"source": "host"}, slept)
            box.report("recovered", "the computer is running again", "host")

    def _tick(self) -> None:
        with self.lock:
            began = now()  # were the beat taken last, a suspend during the ticks would not show
            for box in list(self.boxes.values()):
                box.tick()
            self.beat, self.vitals[BEAT] = max(self.beat, began), now()
        for board in list(self.boards.values()):
            if not board.trouble:
                board.board.heartbeat()
        self.alarm.at(now() + TICK, self._tick, precise=False)
