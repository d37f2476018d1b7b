import pytest

import rig

HEADER = """\
Start Date: {date}
End Date: {date}
Subject: {subject}
Experiment: 0
Group: 0
Box: 1
Start Time:  9:00:00
End Time: 10:00:00
MSN: ratio
"""


def printout(subject="007", date="03/25/24", width=5, **variables):
    """One session in MED-PC's annotated layout."""
    text = HEADER.format(subject=subject, date=date)
    for letter, values in variables.items():
        if not isinstance(values, list):
            text += f"{letter}:{values:12.3f}\n"
            continue
        text += f"{letter}:\n"
        for at in range(0, len(values), width):
            text += f"{at:6}:" + "".join(f" {v:12.3f}" for v in values[at : at + width]) + "\n"
    return text + "\n"


@pytest.fixture(scope="session")
def medpc():
    return printout


@pytest.fixture
def bring(tmp_path):
    """Imports files, or a text, with a map given as text."""

    def run(source, meaning=None, name="box.txt"):
        if isinstance(source, str):
            (tmp_path / name).write_text(source, encoding="utf-8", newline="")
            source = tmp_path / name
        if meaning:
            (tmp_path / "map.yaml").write_text(meaning, encoding="utf-8")
        paths = source if isinstance(source, list) else [source]
        return rig.import_files(paths, meaning and tmp_path / "map.yaml", tmp_path / "data")

    return run


@pytest.fixture
def sessions(bring):
    def run(*arguments, **options):
        result = bring(*arguments, **options)
        assert not result.problems
        return [rig.load(path) for path in result.sessions]

    return run


@pytest.fixture(scope="session")
def times():
    def of(session, name, value=1):
        kinds = ("input", "output")
        edges = [e for e in session.log if e["kind"] in kinds and e["name"] == name]
        return [event["t"] for event in edges if event["value"] == value]

    return of
