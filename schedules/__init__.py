"""Reinforcement rules as plain objects."""

from schedules.reinforcement import (
    Extinction,
    FixedInterval,
    FixedRatio,
    LinearRatio,
    ListedRatio,
    ProgressiveRatio,
    RandomRatio,
    Requirement,
    Schedule,
    VariableInterval,
    VariableRatio,
)
from schedules.reversal import ReversingOdds

__all__ = [
    "Extinction",
    "FixedInterval",
    "FixedRatio",
    "LinearRatio",
    "ListedRatio",
    "ProgressiveRatio",
    "RandomRatio",
    "Requirement",
    "ReversingOdds",
    "Schedule",
    "VariableInterval",
    "VariableRatio",
]
