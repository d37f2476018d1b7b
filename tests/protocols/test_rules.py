"""Each task against a second statement of its rules, on random streams of touches.

Times are whole quarter-seconds, so that inputs often land on the instant of a timer.
"""

import math

from hypothesis import given, settings
from hypothesis import strategies as st

from rig.engine.actor import stream
from tests.rehearse import Played, taps

many = settings(max_examples=150)


def streams(*names, longest=12):
    def on_the_clock(steps):
        t, touches = 0, []
        for quarters, name in steps:
            touches.append((t := t + quarters / 4, name))
        return touches

    step = st.tuples(st.integers(1, longest), st.sampled_from(names))
    return st.lists(step, min_size=15, max_size=90).map(on_the_clock)


@many
@given(
    streams("active_lever", "active_lever", "inactive_lever", "magazine"),
    st.sampled_from([0, 1]),
    st.sampled_from([4, 20]),
)
def test_progressive_ratio(touches, cue, idle):
    duration, iti, most = 70, 2, 4
    rows, opens, levers_out, deadline = [], cue, cue, cue + idle
    row = None
    for t, name in [*touches, (math.inf, None)]:
        if row is None and opens <= t and opens < duration:
            ratio = round(5 * math.exp(0.2 * (len(rows) + 1)) - 5)
            row = dict.fromkeys(("active_presses", "inactive_presses", "magazine_checks"), 0)
            rows.append(row := row | {"ratio": ratio, "completed": 0, "start": opens, "end": None})
        if t >= min(duration, deadline):
            end = ("duration", duration) if duration <= deadline else ("idle_limit", deadline)
            break
        if row and name == "magazine":
            row["magazine_checks"] += 1
        elif row and t >= levers_out:
            levers_out = t + 0.5
            row[name.replace("lever", "presses")] += 1
            deadline = t + idle if name == "active_lever" else deadline
            if row["active_presses"] == row["ratio"]:
                row |= {"completed": 1, "end": t}
                row, opens = None, t + iti + cue
                levers_out, deadline = opens, opens + idle
                if len(rows) == most:
                    end = ("max_rewards", t + 0.05)
                    break
    given_settings = {"duration": duration, "iti": iti, "cue": cue, "idle_limit": idle}
    played = Played(
        "progressive-ratio",
        *taps(*touches),
        max_rewards=most,
        **{name: f"{seconds} s" for name, seconds in given_settings.items()},
    )
    assert played.rows == rows
    assert played.end == (end[0], round(min(end[1], duration + 0.05), 6))
    assert played.times("feeder") == [row["end"] for row in rows if row["completed"]]


@many
@given(streams("left_poke", "left_poke", "right_poke", "magazine"), st.integers(0, 99))
def test_reversal(touches, seed):
    draws, high, streak, rows = stream(seed, "protocol"), "left", 0, []
    start = 0  # None while a pellet waits to be collected
    for t, name in [touch for touch in touches if touch[0] < 60]:
        if name == "magazine":
            start = t if start is None else start
        elif start is not None and t >= start:
            side = name.removesuffix("_poke")
            paid = draws.random() < (0.8 if side == high else 0.2)
            streak = streak + 1 if side == high else 0
            row = {"choice": side, "high_side": high, "rewarded": paid, "reversal": streak == 3}
            rows.append(row | {"start": start, "response": t})
            if streak == 3:
                high, streak = {"left": "right", "right": "left"}[high], 0
            start = None if paid else t + 1
    options = {"timeout": "1 s", "duration": "1 min", "first_high": "left", "reversal_after": 3}
    played = Played("reversal", *taps(*touches), seed=seed, **options)
    assert played.rows == rows
    assert played.times("feeder") == [row["response"] for row in rows if row["rewarded"]]


@many
@given(streams("left_well", "center_well", "right_well", "junction", longest=20))
def test_w_track(touches):
    visits, crossed = [], False
    for t, name in touches:
        well = name.removesuffix("_well")
        if name == "junction":
            crossed = True
        elif (well != visits[-1][1] or crossed) if visits else well == "center":
            visits, crossed = [*visits, (t, well)], False
    rows = []
    for n, (t, well) in list(enumerate(visits))[1:]:
        came_from, outer = visits[n - 1][1], [w for _, w in visits[:n] if w != "center"]
        kind = "outbound" if came_from == "center" else "inbound"
        right = {"center"} if kind == "inbound" else {"left", "right"} - set(outer[-1:])
        row = {"kind": kind, "from_well": came_from, "to_well": well, "time": t}
        rows.append(row | {"correct": well in right})
    played = Played("w-track", *taps(*touches), reward="0.05 mL")
    assert played.rows == rows
    paid = visits[:1] + [(row["time"], row["to_well"]) for row in rows if row["correct"]]
    for well in ("left", "center", "right"):
        assert played.times(f"{well}_valve") == [t for t, where in paid if where == well]


@many
@given(streams("left_well", "right_well", longest=20).map(lambda touches: touches[:25]))
def test_linear_track(touches):
    ends = [
        now
        for before, now in zip([(0, ""), *touches], touches, strict=False)
        if before[1] != now[1]
    ]
    played = Played("linear-track", *taps(*touches), reward="0.05 mL")
    assert played.column("time") == [t for t, _ in ends[1:]]
    assert sorted(played.times("left_valve") + played.times("right_valve")) == [t for t, _ in ends]


@many
@given(streams("left_poke", "left_poke", "right_poke", "magazine"))
def test_poke_training(touches):
    sides, opens = [], 0
    for t, name in touches:
        if name == "magazine":
            opens = t + 2 if opens is None else opens
        elif opens is not None and t >= opens and sides[-3:] != [name[:-5]] * 3:
            sides, opens = [*sides, name[:-5]], None
    assert Played("poke-training", *taps(*touches)).column("side") == sides
