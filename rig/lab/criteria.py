"""Criteria such as `laps >= 30`, and the measures that each kind of task gives them."""

import operator
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from rig.engine.protocol import Protocol

_SIGNS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}
_FORM = re.compile(r"\s*(\w+)\s*(>=|<=|>|<)\s*(-?(?:\d+\.?\d*|\.\d+))\s*(%?)\s*")

_EVERY_TASK = ["rewards", "manual_rewards", "undelivered_rewards", "uncertain_rewards", "duration"]
# By the columns that mark the task. The first of each is the one that its learning curve shows.
_BY_COLUMNS = {
    ("choice", "rewarded"): [
        *("reversals_per_100", "trials", "reversals", "fraction_rewarded"),
        *("win_stay", "lose_switch", "median_latency"),
    ],
    ("ratio", "completed", "active_presses"): [
        *("active_presses", "breakpoint", "inactive_presses", "magazine_checks"),
        *("active_per_minute", "post_reward_pause", "collection_latency"),
    ],
    ("kind", "correct"): [
        *("outbound_fraction_correct", "outbound_correct", "outbound_total"),
        *("inbound_fraction_correct", "inbound_correct", "inbound_total", "perseverative_errors"),
    ],
}
_PRESET_FLAGS = ("forced",)  # the columns of 1 and 0 in the presets that are none of those tasks
_FRACTION = re.compile(r"(inbound_|outbound_)?fraction_\w+|win_stay|lose_switch")


@dataclass(frozen=True)
class Criterion:
    text: str
    measure: str
    sign: str
    bound: float

    def met(self, measures: Mapping[str, Any]) -> bool:
        """An undefined measure meets nothing."""
        value = measures.get(self.measure)
        return value is not None and _SIGNS[self.sign](value, self.bound)


def parse_criterion(given: Any) -> Criterion:
    text = str(given).replace("≥", ">=").replace("≤", "<=")
    if not (match := _FORM.fullmatch(text)):
        raise ValueError(f'"{given}" is no criterion; write it as "rewards >= 50"')
    measure, sign, number, percent = match.groups()
    measure, bound = measure.lower(), float(number) / (100 if percent else 1)
    if _FRACTION.fullmatch(measure) and bound > 1:
        raise ValueError(f'"{given}": {measure} is from 0 to 1; write 0.8, or 80%')
    if percent and not _FRACTION.fullmatch(measure):
        raise ValueError(f'"{given}": {measure} is not a fraction; drop the %')
    return Criterion(text.strip(), measure, sign, bound)


def measures_of(protocol: type[Protocol], inputs: list[str], fluid: bool) -> list[str]:
    """The measures that a preset's sessions have, or that those of a lab's own protocol may."""
    columns, preset = protocol.columns, protocol.__module__.startswith("rig_protocols.")
    common = _EVERY_TASK + ["volume"] * fluid
    for marks, names in _BY_COLUMNS.items():
        if set(marks) <= set(columns):
            return names + common
    counts = [f"{name}_count" for name in inputs]
    if {"from_well", "to_well"} <= set(columns):
        return ["laps", *common, *counts]
    if preset:
        flags = [f"fraction_{name}" for name in columns if name in _PRESET_FLAGS]
        return [*common, "trials", *flags, *counts]
    # A protocol that declares no columns may turn out to be any task.
    unknown = [] if columns else [name for names in _BY_COLUMNS.values() for name in names]
    # Only a session shows which of the other columns hold flags.
    named = [name for name in columns if name not in ("start", "end", "time", "response")]
    own = [f"{'median' if name.endswith('latency') else 'fraction'}_{name}" for name in named]
    return [*common, "trials", *own, *counts, *unknown]


def with_fractions(measures: dict[str, Any]) -> dict[str, Any]:
    return measures | {
        f"{kind}_fraction_correct": measures[f"{kind}_correct"] / total
        for kind in ("inbound", "outbound")
        if (total := measures.get(f"{kind}_total"))
    }
