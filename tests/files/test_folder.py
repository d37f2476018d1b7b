import sys
from pathlib import Path

import pytest

from rig.errors import BadInput
from rig.files.folder import write_whole


@pytest.mark.parametrize(("refusals", "kept"), [(2, "new"), (100, "old")])
def test_a_file_that_windows_has_open_is_waited_for_or_kept(refusals, kept, tmp_path, monkeypatch):
    (path := tmp_path / "results.json").write_text("old", encoding="utf-8")
    errors, replace = [PermissionError(13, "Access is denied")] * refusals, Path.replace

    def busy(draft, target):
        if errors:
            raise errors.pop()
        return replace(draft, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", busy)
        patch.setattr(sys, "platform", "win32")
        try:
            write_whole(path, "new")
        except BadInput as refusal:
            assert "close it in other programs" in str(refusal)
    assert (path.read_text(encoding="utf-8"), list(tmp_path.iterdir())) == (kept, [path])
