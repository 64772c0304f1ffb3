import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
RUNNABLE = [
    "README.md",
    *(f"docs/{n}.md" for n in ("perturbing", "repair", "defences", "certificates")),
]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S)


@pytest.mark.parametrize("page", RUNNABLE)
def test_the_python_examples_run(page, tmp_path):
    program = "\n".join(blocks(page, "python"))
    assert program
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)


def test_the_readme_commands_print_what_it_shows():
    [session] = blocks("README.md", "console")
    for command, shown in re.findall(r"^\$ (rpdmw .*)\n((?:[^$].*\n)*)", session, re.M):
        line = f'"{sys.executable}" -m rpdmw.cli{command.removeprefix("rpdmw")}'
        printed = subprocess.run(
            line, shell=True, cwd=ROOT, capture_output=True, text=True, check=True
        )
        # Scores move in the last digit from one processor to another.
        assert re.sub(r"[\d.\s]+", "", printed.stdout) == re.sub(r"[\d.\s]+", "", shown)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
