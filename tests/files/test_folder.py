import sys
from pathlib import Path

import pytest

from rig.errors import BadInput
from rig.files.folder import refuse_overwriting, write_whole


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


def test_a_place_where_not_even_the_draft_can_be_removed_is_named(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(BadInput, match="cannot be written"):
        write_whole(tmp_path / "file" / "results.json", "new")


def test_a_source_is_known_under_another_name(tmp_path):
    (source := tmp_path / "source.csv").touch()
    refuse_overwriting(source, [tmp_path / "fits.csv"], "move it")
    (tmp_path / "fits.csv").hardlink_to(source)
    with pytest.raises(BadInput, match="would overwrite it; move it"):
        refuse_overwriting(source, [tmp_path / "fits.csv"], "move it")
