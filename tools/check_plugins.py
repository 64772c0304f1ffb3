"""Installs each package in plugins/ from its folder and runs its tests, then the tutorial's code.

    python tools/check_plugins.py

All goes into a scratch environment on top of the present one, which needs rpdmw[test].
"""

import os
import re
import site
import subprocess
import sys
import sysconfig
import tempfile
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BLOCK = re.compile(r'^```(sh|python|toml)(?: title="(.+?)")?\n(.*?)^```', re.S | re.M)
COMMANDS = {"pip": "pip", "pytest": "pytest", "rpdmw": "rpdmw.cli"}


def make_environment(folder: Path) -> dict[str, str]:
    venv.create(folder)
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": str(folder)}))
    outer = "".join(f"import site; site.addsitedir({path!r})\n" for path in site.getsitepackages())
    (packages / "outer.pth").write_text(outer, encoding="utf-8")
    for command, module in COMMANDS.items():
        script = folder / "bin" / command
        script.write_text(f'#!/bin/sh\nexec python -P -m {module} "$@"\n', encoding="utf-8")
        script.chmod(0o755)
    # Without dependencies, so that no index is asked for a package named rpdmw.
    path = f"{folder / 'bin'}{os.pathsep}{os.environ['PATH']}"
    return os.environ | {"PATH": path, "PIP_NO_DEPS": "1", "PIP_QUIET": "1"}


def tutorial_script() -> str:
    """A block with a title is a file to write; any other is run."""
    steps = []
    page = (ROOT / "docs" / "plugin-tutorial.md").read_text(encoding="utf-8")
    for language, title, code in BLOCK.findall(page):
        command = f"cat > {title}" if title else "python -"
        steps.append(code if language == "sh" else f"{command} <<'END'\n{code}END\n")
    return "".join(steps)


def main() -> int:
    with tempfile.TemporaryDirectory() as scratch:
        environment = make_environment(Path(scratch, "environment"))

        def run(script: str, *arguments: Path) -> int:
            command = ["bash", "-ec", script, "bash", *map(str, arguments)]
            return subprocess.run(command, cwd=scratch, env=environment).returncode

        # From a copy, as a build leaves files behind that a later one would reuse.
        install = 'cp -R "$1" .; cd "${1##*/}"; pip install .; pytest -q tests'
        projects = sorted(ROOT.glob("plugins/*/pyproject.toml"))
        statuses = [run(install, project.parent) for project in projects]
        return int(any([*statuses, run(tutorial_script())]))


if __name__ == "__main__":
    sys.exit(main())
