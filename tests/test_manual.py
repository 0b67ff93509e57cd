"""The code in the README, the tour and the guides runs as it is written, on the files that the tour makes."""

import re
import runpy
import shlex
import shutil
import sys
from pathlib import Path

import pytest

from helpers import finish, start

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "docs/tour.md", *sorted(ROOT.glob("docs/guides/*.md"))]


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    runpy.run_path(str(ROOT / "examples/make_data.py"))["main"](folder)
    return folder


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_the_code_of_a_page(page, demo, tmp_path, monkeypatch, capsys):
    """The comment on a `print` is what it prints, unless it is a sentence that starts with "the"."""
    monkeypatch.chdir(shutil.copytree(demo, tmp_path / "demo"))
    text = page.read_text()
    code = "\n".join(re.findall(r"(?ms)^```python\n(.*?)^```", text))
    # `gr.parallel` needs its function in a file.
    Path("page.py").write_text(code)
    runpy.run_path("page.py")
    printed = iter(capsys.readouterr().out.splitlines())
    for promised in re.findall(r"(?m)^ *print\(.*\)  # (?!the )(.*)", code):
        assert promised in printed
    for command in re.findall(r"(?m)^    (girih .*)", text):
        finish(start(sys.executable, "-m", *shlex.split(command, comments=True)))


@pytest.mark.parametrize(
    "words",
    ["single_cell.py cells.h5ad", "genotypes.py cohort.bed", "embeddings.py embeddings 8", "climate.py sst.nc sst"],
)
def test_the_examples_take_those_files_and_make_their_folder(words, demo, tmp_path, monkeypatch):
    script, source, *more = words.split()
    monkeypatch.setattr(sys, "argv", [script, str(demo / source), str(tmp_path / "new"), *more])
    runpy.run_path(str(ROOT / "examples" / script), run_name="__main__")
    assert len(list((tmp_path / "new").iterdir())) >= 2


@pytest.mark.parametrize(
    "page",
    [ROOT / "README.md", ROOT / "examples/README.md", *sorted(ROOT.glob("docs/**/*.md"))],
    ids=lambda page: page.stem,
)
def test_links_lead_somewhere(page):
    broken = []
    for link in re.findall(r"\]\((?!\w+://)([^)\s]+)\)", re.sub(r"(?s)```.*?```|`[^`\n]*`", "", page.read_text())):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    assert broken == []


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}
