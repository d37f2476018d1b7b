"""Each released format keeps a simulated session here, which is never regenerated."""

from pathlib import Path

import rig


def test_a_format_1_session_opens_whole_and_replays():
    session = rig.load(Path(__file__).with_name("format_1"))
    lines = (session.path / "events.jsonl").read_bytes().splitlines()
    assert (session.subject, session.end_reason, len(session.events)) == (
        "007",
        "duration",
        len(lines),
    )
    assert list(session.trials["choice"]) == ["left", "left", "right"]
    assert len(session.rewards) == session.trials["rewarded"].sum() == 2
    rig.replay(session.path)
