"""Real files, against counts that other programs made of them."""

import json
from collections import Counter

import pandas as pd
import pytest

import rig

GEORGE = """
events:
  - {array: Y, name: active_lever}
  - {array: U, name: inactive_lever}
  - {array: V, name: infusion}
iti: 20 s
"""
VERHAREN = """
subject: "{folder3}-{subject}"
group: "{folder3}"
condition: "{folder1}"
trials:
  skip: 1
  length: K + L
  reversal_after: 8
  columns:
    choice: {array: H, values: {0: left, 1: right}}
    high_side: {array: F, values: {1: left, 2: right}}
    rewarded: {array: G}
    start: {array: I}
    response: {array: J}
"""


def test_twelve_sessions_in_one_file_match_their_counters(recordings, sessions, times):
    found = sessions(recordings / "medpc-george/SF1_MedPC_example_txt", GEORGE)
    presses = [len(times(session, "active_lever")) for session in found]
    assert presses == [59, 49, 52, 384, 90, 28, 24, 76, 41, 8, 112, 24]
    rewards = [44, 40, 44, 58, 66, 25, 17, 43, 37, 5, 50, 21]
    assert [len(session.rewards) for session in found] == rewards
    assert found[0].info["start"].startswith("2023-11-02T15:28:23")
    assert found[0].log[-1]["t"] == 12 * 3600 + 10 * 60 + 36  # it crosses midnight


@pytest.mark.parametrize(
    ("lab", "entry", "tick"),
    [
        ("laubach", "{array: A, packed: time.code, tick: 2 ms}", 0.002),
        ("nautiyal", "{array: W, packed: time+code, digits: 4, tick: 2 ms}", 0.002),
    ],
)
def test_packed_codes_match_the_reference(recordings, sessions, lab, entry, tick):
    folder = recordings / f"medpc-{lab}"
    references = json.loads((folder / "reference_values.json").read_text(encoding="utf-8"))
    for name, (reference,) in references.items():
        (session,) = sessions(folder / name, f"events: [{entry}]")
        events = session.log[:-1]
        assert Counter(e["name"].removeprefix("code_") for e in events) == reference["codes"]
        assert events[-1]["t"] == pytest.approx(reference["last_tick"] * tick)


def test_code_added_to_the_time(recordings, sessions, times):
    codes = "{10000: lever, 30000: magazine, 40000: magazine off}"
    meaning = f"events: [{{array: B, packed: code+time, digits: 4, length: Z, codes: {codes}}}]"
    found = sessions(recordings / "medpc-townsend/medpc_data_example", meaning)
    assert [len(session.log) - 1 for session in found] == [385, 707, 759, 655]
    assert [len(times(session, "magazine")) for session in found] == [58, 184, 226, 220]
    assert times(found[0], "magazine", 0)[0] == 13.72


def test_stripped_files_drop_their_markers(recordings, sessions, times):
    meaning = "events: [{array: E, name: lick}, {array: F, name: lick off}]"
    (session,) = sessions(recordings / "medpc-stripped/03_W.med", meaning)
    licks = times(session, "lick")
    assert (session.subject, len(licks), licks[0]) == ("dpcp1.1", 3220, 0.022)
    assert len(times(session, "lick", 0)) == 3220


def test_verharen_files_give_the_published_trials(recordings, sessions):
    folder = recordings / "reversal-verharen"
    found = sessions(sorted(folder.glob("*/Measurement*")), VERHAREN)
    published = pd.read_csv(folder / "trials.csv").groupby(["subject", "session"])
    assert len(found) == len(published) == 196
    columns = ["trial", "choice", "high_side", "rewarded", "reversal", "start", "response"]
    for session in found:
        measurement = session.info["imported"]["file"].split("Measurement ")[1][0]
        theirs = published.get_group(
            (session.subject, f"{session.info['condition']}-{measurement}")
        )
        ours = [{"trial": e["value"]} | e["row"] for e in session.log if e["kind"] == "trial"]
        assert ours == theirs[columns].to_dict("records")


def test_every_starter_map_reads_its_own_file(recordings, tmp_path):
    expected = {
        "george": "array: Y, name: array_y, tick: 1 s",
        "laubach": "packed: time.code, digits: 3, tick: 2 ms",
        "nautiyal": "packed: time+code, digits: 4, tick: 2 ms",
        "townsend": "packed: code+time, digits: 4, tick: 1 s",
        "tischfield": "array: B, name: array_b, tick: 1 s",
        "stripped": "array: B, name: array_b, tick: 1 s",
    }
    for lab, entry in expected.items():
        folder = recordings / f"medpc-{lab}"
        starters = rig.import_files([folder], out=tmp_path / lab).starter_maps
        assert starters
        for starter in starters:
            assert entry in starter.read_text(encoding="utf-8")
            result = rig.import_files([folder], starter, tmp_path / lab)
            assert result.sessions and not result.problems


def test_pycontrol_txt(recordings, sessions, times):
    file = next(recordings.glob("photometry-pycontrol-sync/*.txt"))
    (session,) = sessions(file, "names: {reward: feeder, poke_4: magazine}")
    assert (len(session.rewards), len(times(session, "magazine"))) == (91, 844)
    assert len(times(session, "rsync")) == 714
    assert times(session, "magazine", 0)[0] == 16.234


def test_fed3_progressive_ratio(recordings, sessions, times):
    (session,) = sessions(recordings / "fed3-ratio-reversal/closed_economy_pr1")
    counts = [len(times(session, name)) for name in ("active_lever", "inactive_lever", "feeder")]
    assert counts == [210, 22, 61]
    done = session.trials.query("completed == 1")
    assert (len(done), done.ratio.max()) == (61, 12)
    assert list(done.ratio) == list(done.active_presses)
    assert session.trials.magazine_checks.sum() == 0
    assert session.info["start"].startswith("2022-06-27T12:18:00")


def test_fed3_reversal_becomes_choices(recordings, sessions):
    (session,) = sessions(recordings / "fed3-ratio-reversal/reversal_task")
    trials = session.trials
    assert dict(trials.choice.value_counts()) == {"left": 694, "right": 308}
    assert (trials.rewarded.sum(), trials.reversal.sum()) == (462, 11)
    assert session.info["start"].startswith("2021-04-02")
