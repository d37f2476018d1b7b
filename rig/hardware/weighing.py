"""The steps of calibrating a valve: which drops to weigh next, given those weighed so far."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from rig.errors import BadInput
from rig.hardware.calibration import Calibration, Weighing, fit_calibration, straight_line
from rig.hardware.wiring import Device
from rig.units import Duration, Quantity, Volume

AIMS = (1.5, 1.0, 0.5)  # of the reward; largest first, since a short opening may give nothing
BATCH = 1.0  # mL in a weighing, so that a scale reading to 0.01 g is good to 1%
FEWEST_DROPS, MOST_DROPS = 5, 200
MOST_ROUGH = 3
MOST_FLOW = 20.0  # mL/s


class Mass(Quantity):
    """Grams."""

    UNITS = {"g": 1.0, "mg": 1e-3}
    SHOWN = ("g", "mg")
    EXAMPLE = "0.52 g"


@dataclass(frozen=True)
class Step:
    open: Duration
    drops: int

    def weighed(self, grams: float, density: float = 1.0) -> Weighing:
        """`density` is in g/mL."""
        if not 0.5 <= density <= 2:
            raise BadInput(f"density: {density:g} is not in g/mL; water is 1")
        if not grams > 0:
            raise BadInput(
                "nothing came out; fill the tube with `rig check --flush`, and try again"
            )
        if grams / density > MOST_FLOW * self.open * self.drops:
            raise BadInput(f"{grams:g} g is more than a valve can give; was it {grams:g} mg?")
        return Weighing(open=self.open, drops=self.drops, total=Volume(round(grams / density, 6)))


def next_step(valve: Device, reward: float, done: Sequence[Weighing]) -> Step | None:
    """Rough batches find the flow, and the last three bracket the `reward`, in mL."""
    longest = valve.max_open or 0
    if not reward > 0:
        raise BadInput('volume: must be above zero, such as "10 uL"')
    rough = 1
    for weighing in done[1:MOST_ROUGH]:
        if abs(weighing.volume / reward - AIMS[0]) < 0.25 or weighing.open == longest:
            break
        rough += 1
    if len(done) >= rough + len(AIMS):
        return None
    if not done:
        return Step(Duration(min(0.1, longest)), 20)
    flow, dead = done[-1].volume / done[-1].open, 0.0
    with suppress(BadInput):  # open times too alike for a line
        if max(w.open for w in done) > 1.3 * min(w.open for w in done):
            flow, dead = straight_line(done)
    if len(done) > 1 and dead + reward / flow > longest:
        raise BadInput(
            f"{Volume(reward)} would take about {dead + reward / flow:.2g} s, over the valve's "
            f"max_open ({longest}); raise the reservoir, or max_open in the rig file"
        )
    aim = reward * AIMS[len(done) - rough]
    seconds = min(max(round(dead + aim / flow, 4), 0.001), longest)
    return Step(Duration(seconds), min(max(round(BATCH / aim), FEWEST_DROPS), MOST_DROPS))


def conclude(reward: float, done: Sequence[Weighing]) -> Calibration:
    """Leaves out the rough batches, which may lie far from the reward."""
    calibration = fit_calibration(done[-len(AIMS) :])
    if not calibration.volumes[0] <= reward <= calibration.volumes[1]:
        raise BadInput(
            f"the drops ({calibration.smallest} to {calibration.largest}) came nowhere near "
            f"{Volume(reward)}; change the reservoir's height, and calibrate again"
        )
    return calibration
