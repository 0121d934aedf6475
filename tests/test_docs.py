"""The Python in the README and the manual runs, and their links lead somewhere."""

import re
import runpy

import pytest
from mechanisms import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


@each_page
def test_the_code_runs(page, scratch):
    """A page's blocks form one script, whose line numbers are the page's."""
    text, script = page.read_text(encoding="utf-8"), ""
    for block in BLOCK.finditer(text):
        if block[1] == "python":
            script += "\n" * (text.count("\n", 0, block.start(2)) - script.count("\n")) + block[2]
    (path := scratch / f"{page.stem}_md.py").write_text(script, encoding="utf-8")
    runpy.run_path(str(path), run_name="__main__")


@each_page
def test_the_links_lead_to_files(page):
    prose = re.sub(r"`[^`\n]*`", "", BLOCK.sub("", page.read_text(encoding="utf-8")))
    targets = re.findall(r"""(?:\]\(|src=")(?!\w+:)([^)#"\s]+)""", prose)
    assert not [target for target in targets if not (page.parent / target).exists()]
