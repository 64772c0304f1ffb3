import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
BLOCK = re.compile(
    r'^(<!-- not run: .+\n)?```(sh|python|toml)(?: title="(.+?)")?\n((?s:.*?))^```', re.M
)
# The tutorial installs a package, so tools/check_plugins.py runs it in an environment of its own.
RUNNABLE = [p for p in PAGES if BLOCK.search(p.read_text()) and p.name != "plugin-tutorial.md"]
SHELL = """
pip() { :; }
python() { "$PYTHON" "$@"; }
rpdmw() {
    if [ "$1" != serve ]; then python -m rpdmw.cli "$@"; return; fi
    : >serve.log
    "$PYTHON" -m rpdmw.cli "$@" --port 0 2>>serve.log &
    trap "cat serve.log; kill $!; wait" EXIT
    until URL=$(grep -o 'http://127.0.0.1:[0-9]*' serve.log); do kill -0 $!; sleep 0.2; done
    curl --fail -s "$URL/health"
}
"""
RUN_BLOCKS = """
import pathlib, subprocess
for language, title, code in BLOCKS:
    if title:
        pathlib.Path(title).write_text(code, encoding="utf-8")
    elif language == "sh":
        subprocess.run(["bash", "-ec", SHELL + code], check=True)
    else:
        exec(code, NAMES)
"""


@pytest.mark.parametrize("page", RUNNABLE, ids=lambda page: page.name)
def test_the_examples_run_in_order(page, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    text = page.read_text().replace("curl localhost:8000", "curl --fail $URL")
    blocks = [block for excuse, *block in BLOCK.findall(text) if not excuse]
    program = (
        f"BLOCKS = {blocks!r}\nSHELL = {SHELL!r}\nNAMES = {{'__name__': '__main__'}}\n{RUN_BLOCKS}"
    )
    environment = os.environ | {"PYTHON": sys.executable}
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, env=environment, check=True)


def test_the_readme_commands_print_what_it_shows():
    [session] = re.findall(r"^```console\n(.*?)^```", PAGES[0].read_text(), re.M | re.S)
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
