import rig


def test_resume_finds_the_interrupted_session(tmp_path, cli):
    cli("init")
    assert "no interrupted session" in cli("resume", status=2).stderr
    options = {"rig": tmp_path / "rig.yaml", "out": tmp_path / "data", "analyse": False}
    options |= {"settings": {"duration": "0.2 s"}}
    folders = [rig.simulate("fr1", subject=name, **options).path for name in ("M1", "M2", "M3")]
    for log in (folder / "events.jsonl" for folder in folders[:2]):
        log.write_bytes(b"".join(log.read_bytes().splitlines(keepends=True)[:2]))
    assert "M1, M2; name one" in cli("resume", status=2).stderr
    assert "M3's" in cli("resume", "M3", status=2).stderr
    cli("resume", "m2", "--yes")
    assert [rig.load(folder).end_reason for folder in folders[:2]] == [None, "duration"]
    cli("resume", "--yes")
    assert rig.load(folders[0]).end_reason == "duration"
