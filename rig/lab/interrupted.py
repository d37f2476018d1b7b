"""Finds the session to resume, so that nobody types a path while an animal waits."""

from pathlib import Path

from rig.errors import BadInput
from rig.files.yaml_file import read_yaml
from rig.lab.design import Document
from rig.lab.index import scan
from rig.live.sessions import running


def find_interrupted(subject: str | None, experiment: Path) -> Path:
    """A subject's last session, if it has no end. With no subject, there must be only one such."""
    # Only its data folder is read: a design that does not fit the rig must not hold a resume up.
    given = read_yaml(experiment, Document).data if experiment.exists() else "data"
    data = experiment.parent / Path(given).expanduser()
    last = {row["subject"].casefold(): row for row in scan(data)[0]}
    live = {status["session"] for status in running()}
    found = [
        row
        for name, row in sorted(last.items())
        if (name == subject.casefold() if subject else not row["excluded"])
        if not row["end_reason"] and str((data / row["file"]).resolve()) not in live
    ]
    if not found:
        whose = f"{subject}'s" if subject else "any subject's"
        raise BadInput(f"{data}: no interrupted session is {whose} last; name a session's folder")
    if len(found) > 1:
        subjects = ", ".join(row["subject"] for row in found)
        raise BadInput(f"{data}: several subjects were interrupted: {subjects}; name one")
    return data / found[0]["file"]
