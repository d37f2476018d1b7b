import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rig
from rig.record.importers.medpc_file import read_printouts

PRESSES = "events: [{array: Y, name: active_lever}]"


@pytest.mark.parametrize(
    ("values", "options", "expected"),
    [
        ([0, 0, 2, 2, 5, 0, 0], "", [0, 0, 2, 2, 5]),
        ([0, 0, 2, 0], ", skip: zeros", [2]),
        ([7, 1, 2], ", skip: 1", [1, 2]),
        ([-1, 1, 2], "", [1, 2]),
        ([0, 0, 0], ", length: K - 1", [0, 0]),
        ([1, 2, -987.987, 9], "", [1, 2]),
        ([100, 50, 25], ", intervals: true, tick: 10 ms", [1, 1.5, 1.75]),
        ([0, 0, 0], "", []),
    ],
)
def test_padding_markers_and_lengths(medpc, sessions, times, values, options, expected):
    meaning = f"events: [{{array: Y, name: lick{options}}}]"
    (session,) = sessions(medpc(K=3, Y=values), meaning)
    assert times(session, "lick") == expected
    assert session.subject == "007"


def test_codes_beside_times_keep_and_report_those_left_out(medpc, bring, times):
    text = medpc(D=[0, 150, 150, 300, 0], E=[1, 6, 7, 9, 0])
    codes = "{6: feeder, 7: feeder off, 1: house_light}"
    result = bring(text, f"events: [{{array: D, codes_in: E, tick: 10 ms, codes: {codes}}}]")
    session = rig.load(result.sessions[0])
    assert times(session, "feeder") == times(session, "feeder", 0) == [1.5]
    assert times(session, "code_9") == [3]
    assert session.log[0] == {"t": 0, "kind": "output", "name": "house_light", "value": 1}
    assert "code_9" in next(iter(result.notes))


def test_a_start_code_sets_the_zero(medpc, sessions, times):
    entry = "{array: W, packed: time+code, digits: 4, tick: 2 ms, zero_at: 113, codes: {25: tone}}"
    (session,) = sessions(medpc(W=[50000113, 55000025]), f"events: [{entry}]")
    assert times(session, "tone") == [1]


@given(
    st.lists(st.integers(0, 10**9).map(lambda n: n / 1000), max_size=30),
    st.integers(1, 7),
    st.sampled_from([".", ","]),
)
def test_any_array_reads_back_at_any_width(medpc, values, width, decimal):
    text = medpc(A=2.5, B=values, C=[1], width=width).replace(".", decimal)
    (printout,) = read_printouts(text, "box")
    assert printout.scalars == {"A": 2.5}
    assert np.array_equal(printout.arrays["B"], values)


def test_a_cut_inside_a_number_is_never_read_as_data(medpc):
    text = medpc(A=1, Y=[101.5, 202.5, 303.5, 404.5, 505.5, 606.5, 707.5])
    for cut in range(text.index("Y:") + 4, len(text)):
        (found,) = read_printouts(text[:cut], "box")
        if isinstance(found, rig.BadInput):
            assert "cut short" in str(found)
        else:
            assert text[:cut].rstrip(" ").endswith((".500", "\n"))


def test_a_cut_session_is_named_and_the_others_are_imported(medpc, bring):
    text = medpc("a", Y=[1, 2], Z=[3]) + medpc("b", Y=[1, 2])
    result = bring(text, PRESSES)
    assert [path.parent.name for path in result.sessions] == ["a"]
    assert "session 2" in result.problems[0] and "cut short" in result.problems[0]


def test_a_short_last_array_is_a_cut_only_where_the_others_are_padded(medpc, bring):
    full, padded = list(range(1, 121)), [1] + [0] * 119
    assert not bring(medpc("a", Y=full) + medpc("b", Y=full[:50]), PRESSES).problems
    assert "cut short" in bring(medpc("c", Y=padded) + medpc("d", Y=[1, 2]), PRESSES).problems[0]


def test_a_save_from_part_way_is_dropped_only_if_a_later_one_holds_it(medpc, sessions, times):
    found = sessions(medpc(Y=[1]) + medpc(Y=[1, 2]) + medpc(Y=[3]), PRESSES)
    assert [times(session, "active_lever") for session in found] == [[1, 2], [3]]


def stripped(subject, licks):
    header = [3, 25, 24, 3, 25, 24, subject, "", 0, 1, 9, 0, 0, 10, 0, 0, 24, 2, ".3"]
    lines = [*header, 1, len(licks), *[1] * 24, 0, *licks, *[0] * 24, "\\a comment"]
    return "".join(f"{line}\r\n" for line in lines)


def test_stripped_sessions_follow_one_another_until_a_cut(bring, times):
    text = stripped("a", [-1, 2.5]) + stripped("b", [-1, 1, 4]) + stripped("c", [1, 2])[:-40]
    result = bring(text, "events: [{array: B, name: lick}]")
    assert [times(rig.load(path), "lick") for path in result.sessions] == [[2.5], [1, 4]]
    assert "session 3" in result.problems[0] and "cut short" in result.problems[0]


@pytest.mark.parametrize(
    ("arrays", "entry", "cause"),
    [
        ({"Y": [5, 1, 7, 2]}, "name: a", "intervals: true"),
        ({"Y": [100, 300000]}, "name: a", "tick"),
        ({"Y": [1, -3]}, "name: a", "Y(1) is -3"),
        ({"Y": [1]}, "name: a, length: 4", "1 values where 4"),
        ({"X": [1]}, "name: a", "no array Y"),
        ({"Y": [1.125]}, "packed: time.code, digits: 2", "more decimals"),
        ({"Y": [10100, 10900, 11050]}, "packed: code+time, digits: 3", "overflows"),
        ({"Y": [1], "date": "25/03/24"}, "name: a", "dates: day/month/year"),
    ],
)
def test_what_does_not_fit_the_map_is_named(medpc, bring, arrays, entry, cause):
    result = bring(medpc(**arrays), f"events: [{{array: Y, {entry}}}]")
    assert not result.sessions
    assert "box.txt, session 1" in result.problems[0] and cause in result.problems[0]


def test_a_date_that_the_file_line_contradicts_needs_its_order(medpc, bring, sessions):
    text = "File: C:\\DATA\\!2024-04-03\n\n" + medpc(date="03/04/24", Y=[1])
    assert "File line says 2024-04-03" in bring(text, PRESSES).problems[0]
    (session,) = sessions(text, PRESSES + "\ndates: day/month/year")
    assert session.info["start"].startswith("2024-04-03T09:00:00")


def test_the_command_describes_imports_once_and_survives_a_bad_file(cli, medpc, tmp_path):
    (tmp_path / "good").write_text(medpc(Y=[10, 200, 3000]), encoding="utf-8")
    (tmp_path / "bad").write_text(medpc("b", Y=[10, 200])[:-5], encoding="utf-8")
    assert "Y: up to 3 values" in cli("import", "good").stdout
    arguments = ("import", "bad", "good", "--map", "data/ratio.map.yaml")
    first = cli(*arguments, status=2)
    assert "Imported 1 session" in first.stdout and "bad, session 1" in first.stderr
    assert "1 already there" in cli(*arguments, status=2).stdout
    assert len(list(tmp_path.glob("data/*/*/session.json"))) == 1


def test_another_map_neither_duplicates_nor_overwrites(medpc, bring):
    (folder,) = bring(medpc(Y=[1]), PRESSES).sessions
    before = (folder / "events.jsonl").read_bytes()
    again = bring(medpc(Y=[1]), PRESSES.replace("active", "inactive"))
    assert not again.sessions and str(folder) in again.problems[0]
    assert (folder / "events.jsonl").read_bytes() == before


def test_an_array_that_ends_the_file_early_may_have_been_cut_between_rows(medpc, bring):
    def cut(subject, values, rows):
        lines = medpc(subject, Y=values).splitlines(keepends=True)
        return any("cut short" in note for note in bring("".join(lines[:rows]), PRESSES).notes)

    hour = list(range(240, 3601, 240))
    assert cut("a", hour, -2)
    assert not cut("b", hour, -1)  # it runs to the End Time
    assert not cut("c", hour[:7], -1)  # its last row is short
    assert not cut("d", [*hour[:9], 0], -1)  # it is padded


def test_a_cut_inside_a_whole_number_shows_against_the_row_above(medpc):
    text = medpc(Y=[1010, 2020, 3030, 4040], width=2).replace(".000", "")
    for cut in range(text.index("2:") + 3, len(text)):
        (found,) = read_printouts(text[:cut], "box")
        if isinstance(found, rig.BadInput):
            assert "cut short" in str(found) and not text[:cut].endswith(("3030", "4040"))
        else:
            assert set(found.arrays["Y"]) <= {1010, 2020, 3030, 4040}


def test_a_cut_near_the_end_time_or_before_the_first_row_is_remarked_on(medpc, bring):
    late, empty = medpc("a", Y=[1, 3598, 3599]), medpc("b", Y=[])
    for text in (late[: late.index("3598.000") + 8], empty[:-1]):
        assert any("cut short" in note for note in bring(text, PRESSES).notes)
    closed = bring(medpc("c", Y=[]), PRESSES)  # by an empty line
    assert closed.sessions and not any("cut short" in note for note in closed.notes)
