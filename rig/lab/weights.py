"""Weights, baselines and rations. Of several entries for one day, the last logged stands."""

from dataclasses import dataclass
from datetime import date

from rig.errors import BadInput
from rig.lab.design import iso_day
from rig.lab.quantities import RationByWeight, Weight
from rig.lab.records import Lab

# A change of more than this share, and of DRIFT more for each further day, is asked about.
JUMP, DRIFT, MOST = 0.10, 0.01, 0.5
USUAL = {"mouse": (8, 70), "rat": (40, 1000)}  # grams
USUAL |= {"mus musculus": USUAL["mouse"], "rattus norvegicus": USUAL["rat"]}


@dataclass(frozen=True)
class Weights:
    by_day: dict[str, float]  # in order of day, as are the baselines
    baselines: dict[str, float]
    rations: dict[str, float]
    assumed: bool  # no baseline was given, so the first weight stands in

    def baseline(self, day: str) -> float | None:
        earlier = [grams for since, grams in self.baselines.items() if since <= day]
        return earlier[-1] if earlier else None

    def percent(self, day: str) -> float | None:
        grams, baseline = self.by_day.get(day), self.baseline(day)
        return round(100 * grams / baseline, 6) if grams and baseline else None


def weights_of(lab: Lab, subject: str) -> Weights:
    given = lab.experiment.subjects[subject]
    found: dict[str, dict[str, float]] = {"weight": {}, "baseline": {}, "ration": {}}
    for entry in lab.own_entries(subject, *found, "withdrawal"):
        if entry["kind"] == "withdrawal":
            for days in found.values():
                days.pop(entry["day"], None)
        else:
            found[entry["kind"]][entry["day"]] = entry["grams"]
    if given.baseline and given.baseline_date:
        found["baseline"].setdefault(given.baseline_date, float(given.baseline))
    by_day, baselines = (dict(sorted(found[kind].items())) for kind in ("weight", "baseline"))
    return Weights(
        by_day, baselines or dict(list(by_day.items())[:1]), found["ration"], not baselines
    )


def in_grams(given: float | str, what: str = "weight") -> float:
    """Takes a bare number as grams, as every animal scale shows them."""
    text = str(given).strip()
    try:
        grams = float(Weight(text if text[-1:].isalpha() else f"{text} g"))
    except ValueError:
        raise BadInput(f'{what}: "{given}" is no weight; give grams, such as 24.5') from None
    if not grams and what == "weight":
        raise BadInput("weight: must be above zero; give grams, such as 24.5")
    return grams


def doubt(lab: Lab, subject: str, grams: float | str, day: str | None = None) -> str | None:
    """Why the weight is implausible, if it is."""
    subject, grams, day = lab.experiment.subject(subject).subject, in_grams(grams), _day(lab, day)
    known = weights_of(lab, subject)
    others = {d: g for d, g in (known.baselines | known.by_day).items() if d != day}
    if not others:
        species = lab.experiment.document.species.lower()
        least, most = USUAL.get(species, (8, 1000))
        if not least <= grams <= most:
            return f"{grams:g} g is outside the usual {least} to {most} g."
        others = known.baselines | known.by_day
    if not others:
        return None
    apart, nearest = min((abs(date.fromisoformat(d) - date.fromisoformat(day)), d) for d in others)
    change = grams / others[nearest] - 1
    if abs(change) > min(JUMP + DRIFT * max(0, apart.days - 1), MOST) + 1e-9:
        return f"{grams:g} g is {change:+.0%} from {subject}'s {others[nearest]:g} g on {nearest}."
    return None


def log_weight(
    lab: Lab,
    subject: str,
    grams: float | str,
    operator: str = "",
    day: str | None = None,
    baseline: bool = False,
    confirmed: bool = False,
) -> None:
    """A `baseline` is also that day's weight. An implausible one must be `confirmed`."""
    subject, grams, day = lab.experiment.subject(subject).subject, in_grams(grams), _day(lab, day)
    if not confirmed and (why := doubt(lab, subject, grams, day)):
        raise BadInput(f"{why} If it is right, log it with `rig weigh {subject} {grams:g} --yes`")
    known = weights_of(lab, subject)
    # Correcting a weight that was taken as the baseline corrects both.
    baseline |= not known.assumed and known.baselines.get(day, 0) == known.by_day.get(day)
    for kind in ["weight"] + ["baseline"] * baseline:
        lab.log(subject, kind, operator, day=day, grams=grams)


def log_ration(
    lab: Lab, subject: str, grams: float | str, operator: str = "", day: str | None = None
) -> None:
    """The food given in the home cage on that day, in all."""
    subject = lab.experiment.subject(subject).subject
    lab.log(subject, "ration", operator, day=_day(lab, day), grams=in_grams(grams, "ration"))


def withdraw(lab: Lab, subject: str, operator: str = "", day: str | None = None) -> None:
    """Takes back a day's weight, baseline and ration, as when they were another animal's."""
    subject, day = lab.experiment.subject(subject).subject, _day(lab, day)
    if all(e["day"] != day for e in lab.own_entries(subject, "weight", "ration")):
        raise BadInput(f"{subject} has no weight or ration on {day}; give the right --date")
    lab.log(subject, "withdrawal", operator, day=day)


def planned_ration(lab: Lab, grams: float | None) -> float | None:
    ration = lab.experiment.weights.ration
    if isinstance(ration, RationByWeight):
        return round(ration * grams, 1) if grams else None
    return ration and float(ration)


def _day(lab: Lab, day: str | None) -> str:
    try:
        day = iso_day(day or lab.day)
    except ValueError as error:
        raise BadInput(f"--date: {error}") from None
    if day > lab.day:
        raise BadInput(f"--date: {day} has not come yet; give today or an earlier day")
    return day
