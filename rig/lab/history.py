"""A subject's past, as plain rows for a table or a plot. Hidden conditions stay hidden."""

from collections import defaultdict
from typing import Any

from rig.lab.records import Lab
from rig.lab.training import counts
from rig.lab.weights import weights_of

Rows = list[dict[str, Any]]

_SHOWN = ("day", "start", "protocol", "end_reason", "excluded", "simulated", "measures")


def history(lab: Lab, subject: str, reveal: bool = False) -> Rows:
    """A row a session, oldest first. `counted` is whether it counts toward training."""
    subject, day = lab.experiment.subject(subject).subject, lab.day
    own = {row["id"] for row in lab.own_sessions(subject)}
    hide = lab.experiment.blind and not reveal
    return [
        {key: row[key] for key in _SHOWN}
        | {
            "path": lab.data / row["file"],
            "stage": row.get("stage"),
            "condition": "hidden" if hide and "condition" in row else row.get("condition"),
            "counted": row["id"] in own and counts(row, day),
        }
        for row in lab.sessions[subject]
    ]


def learning_curve(lab: Lab, subject: str) -> Rows:
    """Each counted session's value of the measure by which its stage is judged."""
    experiment, day, points = lab.experiment, lab.day, []
    by_protocol = {source.name: stage for stage, source in reversed(experiment.sources.items())}
    for row in lab.own_sessions(experiment.subject(subject).subject):
        stage = row.get("stage") or by_protocol.get(row["protocol"]) or row["protocol"]
        measure = experiment.curves.get(stage, "rewards")
        if counts(row, day) and (value := row["measures"].get(measure)) is not None:
            points.append({"day": row["day"], "stage": stage, "measure": measure, "value": value})
    return points


def daily(lab: Lab, subject: str) -> Rows:
    """A row a day: weights and food in g, and fluid in mL.

    The totals are all that the box gave, in excluded sessions and by hand too: it was all eaten.
    """
    subject, plan = lab.experiment.subject(subject).subject, lab.experiment.weights
    weights, sessions = weights_of(lab, subject), defaultdict(list)
    for row in lab.own_sessions(subject):
        sessions[row["day"]].append(row)
    rows = []
    for day in sorted({*weights.by_day, *weights.baselines, *weights.rations, *sessions}):
        baseline, pellets = weights.baseline(day), sum(row["pellets"] for row in sessions[day])
        measures = [row["measures"] for row in sessions[day]]
        rows.append(
            {
                "day": day,
                "weight": weights.by_day.get(day),
                "baseline": baseline,
                "percent": weights.percent(day),
                "target": baseline and plan.target and round(baseline * plan.target / 100, 2),
                "floor": baseline and plan.floor and round(baseline * plan.floor / 100, 2),
                "ration": weights.rations.get(day),
                "pellets": pellets,
                "food": plan.pellet and round(pellets * plan.pellet, 4),
                "fluid": round(sum(found.get("volume") or 0 for found in measures), 4),
                "manual_rewards": sum(found.get("manual_rewards") or 0 for found in measures),
            }
        )
    return rows
