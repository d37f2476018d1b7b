import shutil

import pytest

from rig.errors import BadInput
from rig.lab import weights
from rig.lab.amendments import amend_session
from rig.lab.backup import back_up
from rig.lab.history import daily
from rig.lab.records import open_lab


@pytest.fixture
def session(study):
    study.write("subjects: [M1, M2]\nbackup: copy\nstages: [{name: a, protocol: fr1}]")
    weights.log_weight(study.lab, "M1", 25)
    return study.ran(rewards=12)


def test_the_copy_can_stand_in_for_the_data(study, session, cli):
    study.ran("M2", end=None)
    assert "has not ended" in cli("backup").stderr
    assert not (study.folder / "copy" / "M2").exists()
    amend_session(study.lab, session, "misread", "Ana", weight=24)
    assert "missing" in cli("backup", "--verify", status=1).stderr
    assert back_up(study.folder / "data", study.folder / "copy").copied == 2
    truth = daily(study.lab, "M1")
    shutil.rmtree(study.folder / "data")
    assert daily(open_lab(study.path, study.folder / "copy"), "M1") == truth
    assert (truth[0]["weight"], truth[0]["pellets"]) == (24, 12)


@pytest.mark.parametrize("side", ["data", "copy"])
def test_a_record_that_differs_is_reported_and_never_replaced(study, session, side):
    data, copy = study.folder / "data", study.folder / "copy"
    back_up(data, copy)
    log = study.folder / side / session.relative_to(data) / "events.jsonl"
    log.write_bytes(log.read_bytes().replace(b"3600", b"3601"))
    before = {path: path.read_bytes() for path in study.folder.rglob("events.jsonl")}
    (problem,) = back_up(data, copy).problems
    assert "events.jsonl: differs" in problem
    assert {path: path.read_bytes() for path in before} == before


def test_a_folder_inside_the_data_is_no_backup(study, session):
    with pytest.raises(BadInput, match="overlaps"):
        back_up(study.folder / "data", study.folder / "data" / "copy")
