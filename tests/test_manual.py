"""Runs the manual's examples, and follows its links.

A block that follows a file's name and a colon is saved as that file. `sh` blocks and other
`python` blocks are run; commands that need hardware or other files are in `text` blocks.
"""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"(?:`([\w.-]+\.\w+)`:\n\n)?^```(\w+)\n(.*?)^```", re.S | re.M)


@pytest.mark.parametrize("page", ["first-session", "protocols", "data-format", "groups"])
def test_the_examples_run(page, tmp_path, cli):
    ran = 0
    for name, language, text in BLOCK.findall((ROOT / f"docs/{page}.md").read_text("utf-8")):
        if name:
            (tmp_path / name).write_text(text, encoding="utf-8")
        elif language == "python":
            ran += not subprocess.check_call([sys.executable, "-c", text], cwd=tmp_path)
        elif language == "sh":
            ran += len([cli(*shlex.split(line, comments=True)[1:]) for line in text.splitlines()])
    assert ran


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
