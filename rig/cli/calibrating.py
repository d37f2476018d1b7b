"""The terminal's side of `rig calibrate`."""

from functools import partial
from pathlib import Path

from typer import echo, progressbar, secho

from rig.cli.prompts import ask, quantity
from rig.errors import BadInput, suggest
from rig.files.folder import writable
from rig.hardware.bench import Bench
from rig.hardware.calibration import Calibration, Weighing, calibration_path, store_calibration
from rig.hardware.rig_file import read_rig
from rig.hardware.weighing import AIMS, Mass, Step, conclude, next_step
from rig.units import Volume


def calibrate(
    path: Path, box: str | None, valves: list[str], volume: str | None, density: float
) -> None:
    rig = read_rig(path)
    wiring = rig.box(box)
    box, bench = wiring.name, Bench(rig, wiring.name)
    if not (known := bench.valves(box)):
        raise BadInput(f"{path}, {box}: has no valve to calibrate")
    for valve in [valve for valve in valves if valve not in known]:
        raise BadInput(f'{path}, {box}: no valve "{valve}"; {suggest(valve, known)}')
    given = quantity(Volume, volume, "--volume") if volume else None
    writable(calibration_path(path, box, known[0]).parent)
    with bench:
        for valve in valves or known:
            bench.find(box, valve, "output")
            secho(f"\n{box}.{valve}", bold=True)
            reward = wiring.devices[valve].volume if given is None else given
            while reward is None:
                try:
                    reward = Volume(ask('How large is its reward (such as "10 uL" or "0.3 mL")?'))
                except ValueError as error:
                    echo(error)
            calibration = _guide(bench, box, valve, reward, density)
            stored = store_calibration(path, box, valve, calibration)
            opening = calibration.open_time(reward)
            echo(f"Flow {calibration.flow}: {reward} takes {opening * 1000:.1f} ms.")
            if old := wiring.devices[valve].calibration:
                gave = calibration.flow * (old.open_time(reward) - calibration.dead_seconds)
                echo(f"The calibration of {old.date} now gives {gave / reward:.0%} of that.")
            secho(f"Stored in {stored}", fg="green")


def _guide(bench: Bench, box: str, valve: str, reward: Volume, density: float) -> Calibration:
    done: list[Weighing] = []
    while step := next_step(bench.rig.box(box).devices[valve], reward, done):
        done.append(_weigh(bench, box, valve, step, density))
    done = done[-len(AIMS) :]
    while True:
        rows = {str(number): row for number, row in enumerate(done, 1)}
        for number, row in rows.items():
            echo(f"  {number}: open {row.open * 1000:g} ms gives {row.volume * 1000:.4g} uL")
        try:
            return conclude(reward, done)
        except BadInput as error:
            secho(f"! {error}", fg="yellow")
        if (number := ask("Which one shall be weighed again? Enter gives up.")) not in rows:
            raise BadInput(f"{box}.{valve}: nothing was stored")
        step = Step(rows[number].open, rows[number].drops)
        done[int(number) - 1] = _weigh(bench, box, valve, step, density)


def _weigh(bench: Bench, box: str, valve: str, step: Step, density: float) -> Weighing:
    typed = "r"
    while True:
        if typed == "r":
            drops = f"{step.drops} drops of {step.open * 1000:g} ms"
            ask(f"Zero the scale with the cup, and put it under the spout. Enter gives {drops}.")
            with progressbar(length=step.drops) as bar:
                bench.pulses(box, valve, step.open, step.drops, partial(bar.update, 1))
        typed = ask("Their weight in grams, or r to repeat:").lower()
        if typed != "r":
            try:
                return step.weighed(Mass(typed if typed.endswith("g") else f"{typed} g"), density)
            except ValueError as error:
                secho(f"! {error}", fg="yellow")
