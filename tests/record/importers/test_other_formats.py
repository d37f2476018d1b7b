import csv
import io

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rig
from rig.record.importers.ratio_trials import with_ratio_trials

TSV = """\
time\ttype\tsubtype\tcontent
0.000\tinfo\ttask_name\tpoke
0.000\tinfo\tsubject_id\tm1
0.000\tinfo\tstart_time\t2024-07-01T08:00:00.250
0.000\tvariable\trun_start\t{"ratio": 2}
0.000\tstate\t\twait
1.000\tevent\tinput\tlever
1.200\tevent\tinput\tlever_out
2.000\tevent\tinput\tlever
2.001\tstate\t\tpay
2.001\tprint\ttask\tfirst reward
9.000\tinfo\tend_time\t2024-07-01T08:00:09.250
"""
FED = """\
MM:DD:YYYY hh:mm:ss, Device_Number, FR_Ratio, Active_Poke, Left_Poke_Count, Right_Poke_Count, \
Pellet_Count, Retrieval_Time
1/2/2020 9:00:00,7,1,Left,0,0,0,nan
1/2/2020 9:00:05,7,1,Left,0,1,0,nan
1/2/2020 9:00:10,7,1,Left,1,1,0,nan
1/2/2020 9:00:20,7,1,Left,1,1,1,8.5
"""
EVENTS = """\
time,event
1,magazine
2,Active lever
3,inactive_lever
4,feeder
4,active_lever
5,magazine
6,active_lever
20,magazine
21,active_lever
"""


def test_pycontrol_tsv_pairs_offsets_and_keeps_the_labs_zone(sessions, times):
    meaning = "names: {lever: active_lever, pay: feeder}"
    (session,) = sessions(TSV, meaning, name="m1-2024-07-01-100000.tsv")
    assert session.info["start"] == "2024-07-01T10:00:00.250000+02:00"
    assert times(session, "active_lever", 0) == [1.2]
    assert list(session.trials.ratio) == [2] and list(session.rewards.t) == [2.001]
    assert session.log[-1]["t"] == 9


def test_pycontrol_cut_in_a_line_is_refused_and_between_lines_is_noted(bring):
    assert "cut short" in bring(TSV[: TSV.index("_out")]).problems[0]
    assert "no end_time" in next(iter(bring(TSV[: TSV.index("9.000")]).notes))


def test_the_first_fed3_libraries_show_events_in_their_counts(sessions, times):
    (session,) = sessions(FED)
    assert (session.subject, session.info["start"][:10]) == ("FED007", "2020-01-02")
    names = ("inactive_lever", "active_lever", "feeder", "magazine")
    assert [times(session, name) for name in names] == [[5], [10], [11.5], [20]]


def test_a_cut_fed3_row_is_named(bring):
    assert "line 5: the file is cut short" in bring(FED[:-8]).problems[0]


@pytest.mark.parametrize(
    ("meaning", "second"),
    [
        (None, {"active_presses": 2, "magazine_checks": 1, "start": 4}),
        ("iti: 10 s", {"active_presses": 1, "magazine_checks": 1, "start": 14}),
    ],
)
def test_ratio_trials_tell_checks_from_collections(sessions, meaning, second):
    (session,) = sessions(EVENTS, meaning)
    first, last = session.trials.to_dict("records")
    assert list(first.values()) == [1, 2, 1, 2, 1, 1, 0, 4]
    assert last | second == last and last["completed"] == 0


def test_a_late_collection_is_no_check_and_pauses_run_from_the_reward(sessions):
    rows = "1,active_lever 1,feeder 4,active_lever 5,magazine 6,magazine 7,active_lever 7,feeder"
    (session,) = sessions("time,event\n" + rows.replace(" ", "\n"))
    rig.fit([session.path])
    measures = session.results["measures"]
    names = ("breakpoint", "magazine_checks", "post_reward_pause", "collection_latency")
    assert [measures[name] for name in names] == [2, 1, 3, 4]


@given(
    st.lists(st.sampled_from(["active_lever", "inactive_lever", "magazine", "feeder"])),
    st.sampled_from([None, 0, 2.5]),
)
def test_trial_rows_count_what_the_states_say(names, iti):
    events = [
        {"t": t, "name": name, "value": 1}
        | ({"kind": "output", "reward": t} if name == "feeder" else {"kind": "input"})
        for t, name in enumerate(names)
    ]
    log = with_ratio_trials(events, iti, len(names))
    assert [event["t"] for event in log] == sorted(event["t"] for event in log)
    state, counted = "", []
    for event in log:
        state = event["name"] if event["kind"] == "state" else state
        counted += [event["name"]] * (event["kind"] == "input" and state == "respond")
    rows = [event["row"] for event in log if event["kind"] == "trial"]
    assert sum(row["active_presses"] for row in rows) == counted.count("active_lever")
    assert sum(row["magazine_checks"] for row in rows) == counted.count("magazine")


def test_a_table_splits_by_subject_and_date(sessions, times):
    text = "Subject;Date;Time (ms);Event;Value\n01;2024-01-02;1500;lick;1\n"
    text += "01;2024-01-02;1600;lick;0\n01;2024-01-03;20;lick;1\n02;2024-01-02;30;lick;1\n"
    found = sessions(text)
    starts = [(session.subject, session.info["start"][:10]) for session in found]
    assert starts == [("01", "2024-01-02"), ("01", "2024-01-03"), ("02", "2024-01-02")]
    assert (times(found[0], "lick"), times(found[0], "lick", 0)) == ([1.5], [1.6])


def test_a_table_without_a_start_says_so_and_is_imported_once(bring):
    first = bring(EVENTS)
    assert not rig.load(first.sessions[0]).info["imported"]["start_known"]
    assert bring(EVENTS).repeated == first.sessions


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("time,event\n1:30,lick\n", "hours or minutes"),
        ("time,event,date\n1,lick,01/02/2024\n", "day or month first"),
        ("time,event\n2024-01-25 09:00+01:00,a\n2024-01-25 09:01,b\n", "mixes time zones"),
        ("time,event,date\n1,lick,-2024-01-25\n", "is not a date"),
        ("when,what\n1,lick\n", "not a MED-PC, pyControl or FED3 file"),
        ("", "is empty"),
    ],
)
def test_an_unclear_table_is_named(bring, text, cause):
    assert cause in bring(text).problems[0]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("condition,time,event\nsaline,1,a\ndrug,1,a\n", '"drug" differs within one session'),
        ("box,time,event\n1,1,a\n2,1,a\n", 'line 3, box: "2" differs'),
        ("subject,time,event\nM1,1,a\nm1,2,a\n", "spelt another way"),
        ("subject,time,event\nM1,1,a\n,2,a\n", "line 3, subject: an empty cell"),
        ("date,time,event\n2024-01-25,14:01:02,a\n", "time of day"),
        ("time,event\n1,feeder\n2,fee", "cut short"),
        ("time,event,value\n1,a,1\n2,a,0\n3,a,1\n4,a", "line 5: the file is cut short"),
    ],
)
def test_rows_that_would_make_a_false_session_are_named(bring, text, cause):
    assert cause in bring(text).problems[0]


def test_times_that_start_again_are_pointed_out(bring):
    result = bring("start,time,event\n" + "2024-01-25,1,a\n2024-01-25,2,a\n" * 2)
    assert "line 4" in next(iter(result.notes))


def test_an_animal_that_never_responded_counts_zero(sessions, medpc):
    rows = "a,1,active_lever a,1,feeder a,2,magazine b,1,active_lever c,1,magazine"
    found = sessions("subject,time,event\n" + rows.replace(" ", "\n"))
    found += sessions(medpc(Y=[0, 0]), "events: [{array: Y, name: lick}]")
    measures = rig.fit([session.path for session in found]).measures
    assert list(measures.active_presses[:3]) == [1, 1, 0]
    assert list(measures.magazine_checks[:3]) == [0, 0, 1]
    assert measures.lick_count[3] == 0


@pytest.mark.parametrize("separator", "\t,;")
def test_pycontrol_tsv_saved_by_a_spreadsheet_is_the_same_session(bring, separator):
    rows = [["", *reversed(line.split("\t"))] for line in TSV.splitlines()]
    csv.writer(saved := io.StringIO(), delimiter=separator).writerows([["Cohort 2"], *rows])
    assert bring(TSV).sessions == bring(saved.getvalue()).repeated != []


def test_a_pycontrol_print_may_hold_tabs_and_quotes(sessions):
    (session,) = sessions(TSV.replace("first reward", '"first\treward'))
    assert session.log[-2]["value"] == '"first\treward'


def test_a_pycontrol_txt_that_stops_inside_a_line_says_so(bring):
    text = 'I Subject ID : m1\nI Start date : 2024/07/01 08:00:00\nE {"a": 1}\nD 5 1\nP 6 rew'
    assert "cut short" in next(iter(bring(text).notes))


def test_one_path_needs_no_list(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "licks").write_text("time,event\n1,lick\n", encoding="utf-8")
    assert rig.import_files("licks").onsets == {"lick": 1}
    assert len(rig.import_files(tmp_path / "licks").repeated) == 1


def test_a_workbook_is_found_in_any_case_and_needs_no_last_line_break(tmp_path, bring):
    (folder := tmp_path / "sheets").mkdir()
    pd.DataFrame({"time": [1, 2], "event": ["lever_2", "lever"]}).to_excel(folder / "m.xlsx")
    (folder / "m.xlsx").rename(folder / "M1.XLSX")
    assert bring(folder).onsets == {"lever_2": 1, "lever": 1}
