import stat
import sys
from pathlib import Path

import pytest

from rig.errors import BadInput
from rig.hardware.locks import runtime_folder
from rig.live.channel import cards
from tests.bench import RATIO, box, start, write_rig

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no file modes")


def test_other_users_can_reach_neither_the_supervisors_key_nor_its_socket(runtime, tmp_path):
    runtime.chmod(0o755)  # as `mkdir` leaves it
    start("fr1", write_rig(tmp_path, {"uno": "{driver: mock}"}, box(RATIO)))
    (card,) = cards()
    for folder in (runtime, Path(card["address"]).parent):
        assert stat.S_IMODE(folder.stat().st_mode) == 0o700


def test_a_folder_that_everyone_shares_is_refused_and_left_as_it_is(runtime):
    runtime.chmod(0o1777)
    with pytest.raises(BadInput, match="RIG_RUNTIME_DIR"):
        runtime_folder()
    assert stat.S_IMODE(runtime.stat().st_mode) == 0o1777
