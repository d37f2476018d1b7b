from random import Random
from statistics import mean

import pytest

import schedules
from rig import BadInput
from tests.rehearse import engine_for


def costs(schedule, count):
    random = Random(1)
    return [schedule.requirement(reward, random) for reward in range(1, count + 1)]


def written(text):
    return engine_for("fr1", schedule=text).protocol.schedule


@pytest.mark.parametrize(
    ("text", "ratios"),
    [
        ("PR", [1, 2, 4, 6, 9, 12, 15, 20, 25, 32, 40, 50, 62, 77, 95]),
        ("fr3", [3, 3]),
        ("fixed-ratio 3", [3, 3]),
        ("linear 2 3", [2, 5, 8]),
        ("list 1, 4, 9", [1, 4, 9, 9]),
        (["1", "4"], [1, 4, 4]),
        ("extinction", [None]),
    ],
)
def test_a_written_schedule_gives_its_ratios(text, ratios):
    assert [cost.ratio for cost in costs(written(text), len(ratios))] == ratios


@pytest.mark.parametrize("text", ["VR 5", "RR 5", "VI 5 s"])
def test_a_variable_schedule_has_its_mean(text):
    drawn = [cost.ratio or cost.interval for cost in costs(written(text), 20_000)]
    assert mean(drawn) == pytest.approx(5, rel=0.03)
    assert len(set(drawn)) >= 9


@pytest.mark.parametrize("text", ["FR 0", "FI 30", "VR", "FR 2.5", "fast"])
def test_an_impossible_schedule_is_refused(text):
    with pytest.raises(BadInput, match="--set, schedule"):
        written(text)


def test_an_interval_is_met_at_its_instant():
    assert schedules.Requirement(1, 0.3).met(1, 0.7 - 0.4)
