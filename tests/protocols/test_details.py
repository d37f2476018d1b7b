from itertools import pairwise

import pytest

import rig
from rig.hardware.rig_file import read_rig
from tests import bench
from tests.rehearse import Played, taps

SURE = {"p_high": 1, "p_low": 0, "first_high": "left"}


def test_eighth_high_choice_is_paid_at_the_old_odds():
    touches = [
        (3 * n + dt, name) for n in range(9) for dt, name in ((1, "left_poke"), (2, "magazine"))
    ]
    played = Played("reversal", *taps(*touches), **SURE)
    assert played.column("rewarded") == [1] * 8 + [0]
    assert played.column("reversal") == [0] * 7 + [1, 0]
    assert played.column("high_side") == ["left"] * 8 + ["right"]


def test_a_win_and_a_loss_set_the_lights():
    played = Played(
        "reversal", *taps((1, "left_poke"), (1.25, "magazine"), (5, "right_poke")), **SURE
    )
    assert (played.times("tone"), played.times("tone", 0)) == ([1], [1.5])
    assert (played.times("cue_lights"), played.times("cue_lights", 0)) == ([1], [1.25])
    assert played.times("left_poke.light") == [0, 1.25, 15]
    assert played.times("house_light", 0) == [5, 5400]


def test_a_blocked_magazine_raises_an_alert_and_its_release_starts_the_trial():
    blocked = [(0.5, "input", "magazine", 1), (100, "input", "magazine", 0)]
    played = Played("reversal", *blocked, *taps((1, "left_poke"), (101, "left_poke")), **SURE)
    assert played.times("alert", None) == [61]
    assert played.column("start") == [0, 100]


def test_a_held_lever_needs_a_new_onset():
    played = Played("fr5", (1, "input", "active_lever", 1), (9, "input", "active_lever", 1))
    assert played.column("active_presses") == [1]


def test_an_interval_schedule_pays_the_first_press_after_the_interval():
    played = Played("fr1", *taps(*((t, "active_lever") for t in (3, 9, 11))), schedule="FI 10 s")
    assert played.times("feeder") == [11]


def test_extinction_never_pays():
    played = Played(
        "fr1", *taps(*((t, "active_lever") for t in range(1, 9))), schedule="extinction"
    )
    assert (played.times("feeder"), played.column("active_presses")) == ([], [8])


def test_the_w_track_can_end_on_correct_outbound_runs():
    wells = ["center", "left", "center", "right", "center"]
    visits = taps(*((5 * n + 1, f"{well}_well") for n, well in enumerate(wells)))
    assert Played("w-track", *visits, max_outbound_correct=2).end == ("max_outbound_correct", 16.6)


def test_magazine_training_gives_its_pellets_at_varied_times():
    times = Played("magazine-training").times("feeder")
    gaps = [after - before for before, after in pairwise(times)]
    assert len(times) == len(set(gaps)) + 1 == 30
    assert min(gaps) >= 30 and max(gaps) <= 90


def test_habituation_only_logs():
    played = Played("habituation", *taps((5, "magazine")))
    assert played.times("magazine") == [5]
    assert "output" not in {event["kind"] for event in played.log}


def test_a_real_rat_gets_its_published_score(cli, recordings, tmp_path):
    cli("simulate", "w-track", "--inputs", recordings / "wtrack-kapellusch/rat-10279-inputs.csv")
    measures = rig.load(next(tmp_path.glob("data/*/*"))).results["measures"]
    assert [measures[f"inbound_{n}"] for n in ("correct", "total")] == [525, 602]
    assert [measures[f"outbound_{n}"] for n in ("correct", "total")] == [383, 539]


@pytest.mark.parametrize(("side", "pin"), [(None, "left_lever"), ("right", "right_lever")])
def test_active_side_picks_the_lever(tmp_path, side, pin):
    (tmp_path / "rig.yaml").write_text(
        "boards: {m: {driver: mock}}\nboxes:\n  b:\n"
        "    left_lever: {type: lever, input: m/1}\n    right_lever: {type: lever, input: m/2}\n"
        "    magazine: {type: beam, input: m/3}\n"
        "    feeder: {type: feeder, output: m/4, pulse: 50 ms}\n",
        encoding="utf-8",
    )
    (tmp_path / "in.csv").write_text(f"time,input,value\n1,{pin},1\n", encoding="utf-8")
    options = {"rig": tmp_path / "rig.yaml", "inputs": tmp_path / "in.csv", "analyse": False}
    session = rig.simulate("fr1", out=tmp_path, settings={"active_side": side}, **options)
    assert session.trials["completed"][0] == 1


def test_a_box_with_no_magazine_beam_runs_only_when_told_so(tmp_path):
    devices = {name: keys for name, keys in bench.RATIO.items() if name != "magazine"}
    wired = read_rig(bench.write_rig(tmp_path, {"uno": "{driver: mock}"}, bench.box(devices)))
    options = {"wired": (wired, wired.box(None)), "duration": "10 s"}
    with pytest.raises(rig.BadInput, match="checks_from_video"):
        Played("fr1", **options)
    played = Played("fr1", *taps((1, "active_lever")), checks_from_video=True, **options)
    assert (played.times("feeder"), played.column("magazine_checks")) == ([1], [None])
