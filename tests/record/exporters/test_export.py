import sys
from importlib.metadata import requires

import numpy as np
import pandas as pd
import pytest

import rig
from rig.errors import BadInput
from rig.record.analog import AnalogWriter
from rig.record.exporters.subjects import read_subjects

MOUSE = {"species": "mouse", "sex": "female", "age": "12 weeks"}
pytestmark = pytest.mark.filterwarnings("ignore:Some starts and ends are equal")


def simulated(folder, protocol, **options):
    settings = {"duration": "4 min"}
    options = {"analyse": False} | options
    return rig.simulate(protocol, seed=1, settings=settings, out=folder / "data", **options)


def checked(path):
    """The file as pynapple reads it, once pynwb and nwbinspector have passed it."""
    pynwb, inspector, nap = map(pytest.importorskip, ("pynwb", "nwbinspector", "pynapple"))
    assert pynwb.validate(path=path) == []
    found = inspector.inspect_nwbfile(path, importance_threshold="BEST_PRACTICE_VIOLATION")
    assert list(found) == []
    return nap.load_file(path)


def test_nwb_holds_events_trials_subject_analog_and_fits(tmp_path):
    session = simulated(tmp_path, "progressive-ratio", analyse=True)
    writer = AnalogWriter(session.path, "breath")
    writer.append(500_000, 1000, np.arange(100))
    writer.close()
    (path,) = rig.export([session.path], "nwb", tmp_path / "nwb", **MOUSE).files
    file = checked(path)
    presses = session.events.query("name == 'active_lever' and value == 1").t
    assert np.allclose(file["active_lever"].start, presses)
    assert np.allclose(file.nwb.events["active_lever"]["timestamp"][:], presses)
    assert np.allclose(file["feeder"].end - file["feeder"].start, 0.05)
    assert list(file.nwb.trials["ratio"][:]) == list(session.trials.ratio)
    assert (file["breath"].t[1], file["breath"].d[-1]) == (0.501, 99)
    subject = file.nwb.subject
    assert (subject.species, subject.sex, subject.age) == ("Mus musculus", "F", "P12W")
    fits = file.nwb.processing["behavior"]["fits"].to_dataframe().set_index(["model", "parameter"])
    beta = session.results["models"]["perseverance"]["parameters"]["beta"]
    assert fits.estimate["perseverance", "beta"] == beta


@pytest.mark.parametrize("protocol", ["reversal", "w-track"])
def test_other_tasks_pass_inspection(tmp_path, protocol):
    session = simulated(tmp_path, protocol)
    (path,) = rig.export([session.path], "nwb", tmp_path / "nwb", **MOUSE).files
    assert len(checked(path)["trials"]) == len(session.trials)


def test_imported_onsets_that_share_a_time_all_reach_nwb(tmp_path):
    rows = ["1,active_lever", "1,active_lever", "1,feeder", "2,a/b", "3,trials"]
    text = "\n".join(["date,time,event", *(f"2024-01-02,{row}" for row in rows)])
    (tmp_path / "m1.csv").write_text(text, encoding="utf-8")
    sessions = rig.import_files([tmp_path / "m1.csv"], out=tmp_path / "data").sessions
    file = checked(rig.export(sessions, "nwb", tmp_path / "nwb", **MOUSE).files[0])
    assert list(file["active_lever_onsets"].t) == [1, 1]
    assert list(file["feeder"].start) == [1]


def test_missing_subject_details_are_asked_for_once_and_never_invented(cli, tmp_path):
    pynwb = pytest.importorskip("pynwb")
    for _ in range(2):
        simulated(tmp_path, "habituation", subject="m1", details={"sex": "male"})
    refusal = cli("export", "data", "--to", "nwb", status=2).stderr
    assert "subject m1: NWB needs its species, age" in refusal
    assert not list(tmp_path.glob("export/*"))
    answers = iter(["moose", "rat", "2020-02-03"])
    result = rig.export([tmp_path / "data"], "nwb", tmp_path / "nwb", ask=lambda _: next(answers))
    subject = pynwb.read_nwb(result.files[1]).subject
    assert (subject.species, subject.sex) == ("Rattus norvegicus", "M")
    assert str(subject.date_of_birth).startswith("2020-02-03")


def test_a_table_gives_each_subjects_details(tmp_path):
    pynwb = pytest.importorskip("pynwb")
    session = simulated(tmp_path, "habituation", subject="007")
    (tmp_path / "s.csv").write_text("Subject;Sex;Age\n007;m;8-10 weeks\n", encoding="utf-8")
    result = rig.export([session.path], "nwb", tmp_path, subjects=tmp_path / "s.csv", **MOUSE)
    subject = pynwb.read_nwb(result.files[0]).subject
    assert (subject.sex, subject.age) == ("M", "P8W/P10W")


def test_the_sheet_that_lists_an_experiment_s_animals_serves_nwb_too(tmp_path):
    sheet = tmp_path / "animals.csv"
    sheet.write_text("Animal ID,Cage,Gender,DOB\nM1,4,f,31.10.2026\n", encoding="utf-8")
    assert read_subjects(sheet) == {"m1": {"sex": "F", "date_of_birth": "2026-10-31"}}


def test_csv_is_tidy_safe_and_survives_a_bad_session(cli, tmp_path):
    good = simulated(tmp_path, "fr5", subject="=1+1")
    other = simulated(tmp_path, "reversal", subject="r1")
    (simulated(tmp_path, "fr1").path / "session.json").write_text("{", encoding="utf-8")
    assert "damaged" in cli("export", "data", "--to", "csv", status=2).stderr
    events, trials = (pd.read_csv(tmp_path / f"export/{name}.csv") for name in ("events", "trials"))
    assert set(events.subject) == {"'=1+1", "r1"}
    assert len(events) == len(good.log) + len(other.log)
    assert len(trials) == len(good.trials) + len(other.trials)


def test_csv_imports_again_and_overwrites_only_its_own_files(tmp_path):
    session = simulated(tmp_path, "fr5")
    for _ in range(2):
        rig.export([session.path], "csv", tmp_path / "export")
    (again,) = rig.import_files([tmp_path / "export/events.csv"], out=tmp_path / "again").sessions
    assert list(rig.load(again).rewards.t) == list(session.rewards.t)
    (tmp_path / "events.csv").write_text("mine", encoding="utf-8")
    with pytest.raises(rig.BadInput, match="would be overwritten"):
        rig.export([session.path], "csv", tmp_path)


def test_levels_and_counts_are_written_as_whole_numbers(tmp_path):
    (tmp_path / "m1.csv").write_text("time,event\n1,active_lever\n1.5,feeder\n", encoding="utf-8")
    sessions = rig.import_files([tmp_path / "m1.csv"], out=tmp_path / "data").sessions
    rig.export(sessions, "csv", tmp_path / "out")
    events = pd.read_csv(tmp_path / "out" / "events.csv", dtype=str).set_index("name")
    assert list(events.loc["feeder", ["t", "value", "reward", "trial"]]) == ["1.5", "1", "1", "1"]


@pytest.mark.parametrize("to", ["csv", "nwb"])
def test_a_hidden_condition_is_exported_only_when_asked_for(tmp_path, cli, to):
    details = {"condition": "muscimol", "dose": {"drug": "muscimol"}, "order": "muscimol first"}
    details |= {"hidden": True, "hidden_settings": ["max_rewards"]}
    simulated(tmp_path, "fr1", details=details)
    simulated(tmp_path, "fr5", details={"condition": "open-label"})

    def exported(*more):
        mouse = [f"--{key}={value}" for key, value in MOUSE.items()]
        said = cli("export", "data", "--to", to, *mouse, *more).stdout
        return said, {path: path.read_bytes() for path in (tmp_path / "export").iterdir()}

    said, files = exported()
    assert "Condition hidden: 1." in said and b"open-label" in b"".join(files.values())
    for path, content in files.items():
        assert b"muscimol" not in content
        assert (b'"max_rewards":' in content) == path.name.endswith("fr5.nwb")
    said, files = exported("--reveal")
    assert "Condition hidden" not in said and b"muscimol" in b"".join(files.values())


def test_a_table_of_subjects_counts_in_any_case(tmp_path):
    session = simulated(tmp_path, "fr1", subject="M1")
    sheet = tmp_path / "animals.csv"
    sheet.write_text("subject,sex\nm1,male\n", encoding="utf-8")
    (path,) = rig.export([session.path], "nwb", tmp_path / "nwb", subjects=sheet, **MOUSE).files
    assert checked(path).nwb.subject.sex == "M"
    sheet.write_text("subject,sex\nm1,male\nM1,female\n", encoding="utf-8")
    with pytest.raises(BadInput, match="line 3, subject: .* is listed twice"):
        rig.export([session.path], "nwb", tmp_path / "nwb", subjects=sheet, **MOUSE)


def test_without_pynwb_the_message_names_what_the_package_requires(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pynwb", None)
    with pytest.raises(BadInput, match="pip install") as refusal:
        rig.export([tmp_path], "nwb")
    wanted = str(refusal.value).split('"')[1]
    assert f'{wanted}; extra == "nwb"' in [r.replace("'", '"') for r in requires("operant-rig")]
