"""Finds the session to resume, so that nobody types a path while an animal waits."""

from pathlib import Path

from rig.errors import BadInput
from rig.lab.experiment import read_experiment
from rig.live.sessions import running
from rig.record.session import load
from rig.record.store import INFO, folder_name


def find_interrupted(subject: str | None, experiment: Path) -> Path:
    """A subject's last session, if it has no end. With no subject, there must be only one such."""
    data = read_experiment(experiment).data if experiment.exists() else Path("data")
    last = {info.parts[-3].casefold(): info.parent for info in sorted(data.glob(f"*/*/{INFO}"))}
    live = {status["session"] for status in running()}
    found = [
        folder
        for name, folder in last.items()
        if subject is None or name == folder_name(subject).casefold()
        if str(folder.resolve()) not in live and not load(folder).end_reason
    ]
    if not found:
        whose = f"{subject}'s" if subject else "any subject's"
        raise BadInput(f"{data}: no interrupted session is {whose} last; name a session's folder")
    if len(found) > 1:
        subjects = ", ".join(folder.parent.name for folder in found)
        raise BadInput(f"{data}: several subjects were interrupted: {subjects}; name one")
    return found[0]
