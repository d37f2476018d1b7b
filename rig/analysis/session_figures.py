"""The figures of a session's report."""

from collections import defaultdict

import numpy as np
import pandas as pd

from rig.analysis import page
from rig.analysis.page import PALETTE, Block
from rig.models.ratio_loops import ACTIVE, INACTIVE, MAGAZINE, REWARD, Codes
from rig.record.session import Session

MOST_ROWS = 30


def raster(session: Session) -> Block:
    lines: dict[tuple[str, str], list[float]] = defaultdict(list)
    for event in session.log:
        kind, name = event["kind"], event["name"]
        if kind in ("input", "output") and event["value"] == 1 and "initial" not in event:
            name += " (manual)" if "manual" in event else ""
            lines["reward" if "reward" in event else kind, name].append(event["t"])
    if not lines:
        return "No input or output came on."
    colours = {"input": PALETTE[0], "reward": PALETTE[1], "output": PALETTE[7]}
    rows = sorted(lines, key=lambda row: (list(colours).index(row[0]), row[1]))[:MOST_ROWS]
    sheet, (panel,) = page.figure(height=0.9 + 0.26 * len(rows))
    end = max(session.log[-1]["t"], 1)
    for y, row in enumerate(rows):
        # Marks that would fall on one another are drawn once.
        minutes = np.unique(np.round(np.array(lines[row]) / end * 4000)) * end / 4000 / 60
        panel.plot(minutes, np.full(len(minutes), y), "|", c=colours[row[0]], ms=11, mew=0.7)
    for start, stop in session.pauses:
        panel.axvspan(start / 60, stop / 60, color=PALETTE[4], alpha=0.25, lw=0.5)
    panel.set_yticks(range(len(rows)), [name[:40] for _, name in rows])
    panel.set(xlabel="Time (min)", xlim=(-end / 6000, end / 59.4), ylim=(len(rows) - 0.4, -0.6))
    caption = "Each onset of an input (blue), a reward (orange) and any other output (grey)."
    return page.image(sheet, caption + " Pauses and gaps are shaded." * bool(session.pauses))


def cumulative_record(steps: Codes, minutes: np.ndarray, runs: list[Codes]) -> Block:
    sheet, panels = page.figure(1, 2 if runs else 1, height=3.3, sharey=True)
    labels = {ACTIVE: "active presses", MAGAZINE: "magazine checks", INACTIVE: "inactive presses"}
    for (code, label), colour, style in zip(
        labels.items(), PALETTE, ("-", "--", ":"), strict=False
    ):
        count = np.cumsum(steps == code)
        panels[0].step(minutes, count, style, c=colour, where="post", label=label)
        for run in runs:
            panels[1].plot(np.cumsum(run[run != REWARD] == code), c=colour, lw=0.6, alpha=0.25)
        if runs:
            panels[1].plot(count[steps != REWARD], style, c=colour)
            panels[1].set(xlabel="Choices made")
    paid = steps == REWARD
    panels[0].plot(minutes[paid], np.cumsum(steps == ACTIVE)[paid], "k|", ms=8, label="rewards")
    panels[0].set(xlabel="Time (min)", ylabel="Cumulative count")
    panels[0].legend(frameon=False, loc="upper left")
    beside = " Right: the animal (bold) beside free runs of its best model (faint)."
    return page.image(sheet, "The cumulative record." + beside * bool(runs))


def ratio_series(series: pd.DataFrame) -> Block:
    sheet, (values, *errors) = page.figure(1, 3, height=2.7)
    for action, style in (("active", "-"), ("magazine", "--"), ("inactive", ":")):
        values.plot(series["step"], series[f"q_{action}"], style, label=action)
    values.set(xlabel="Step", ylabel="Action value")
    values.legend(frameon=False, fontsize="small")
    for panel, action, name in zip(
        errors, ("reward", "magazine"), ("Reward", "Check"), strict=True
    ):
        error = series["prediction_error"][series["action"] == action]
        panel.plot(range(1, len(error) + 1), error, "k.", ms=4)
        panel.set(xlabel=f"{name} number", ylabel="Prediction error")
        panel.ticklabel_format(useOffset=False)
        panel.set_visible(len(error) > 0)
    return page.image(sheet, "The perseverance model's values and prediction errors.")


def choice_history(trials: pd.DataFrame, series: pd.DataFrame | None) -> Block:
    sheet, panels = page.figure(*((1, 1, 3) if series is None else (2, 1, 4.8)), sharex=True)
    panel, number = panels[0], np.arange(1, len(trials) + 1)
    right, won = trials["right"].to_numpy(), trials["rewarded"].to_numpy()
    if "high" in trials:
        high = trials["high"].to_numpy(float)
        panel.fill_between(number, 0.5, high, step="mid", color="0.92", label="better side")
    for shown, size in ((won, 11), (~won, 4)):
        panel.plot(number[shown], np.where(right[shown], 1.1, -0.1), "k|", ms=size, mew=0.7)
    mean = trials["right"].rolling(9, center=True, min_periods=1).mean()
    panel.plot(number, mean, c=PALETTE[0], label="choices, mean of 9")
    if series is not None:
        model = series["model"].iloc[0]
        panel.plot(number, series["p_right"], c=PALETTE[1], lw=0.8, label=f"{model} model")
        panels[1].plot(number, series["q_right"], c=PALETTE[2], label="right")
        panels[1].plot(number, series["q_left"], "--", c=PALETTE[3], label="left")
        panels[1].set(ylabel="Value")
    panel.set(ylabel="P(right)", ylim=(-0.2, 1.2), yticks=[0, 0.5, 1])
    panels[-1].set(xlabel="Trial")
    for each in panels:
        each.legend(frameon=False, ncols=3, loc="lower left", bbox_to_anchor=(0, 0.96))
    return page.image(sheet, "Right choices (top) and left ones (bottom); a long mark is a win.")
