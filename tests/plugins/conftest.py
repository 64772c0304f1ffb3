import os
import subprocess
import sys
import textwrap

import pytest


class Installation:
    """Plugins that only the processes started here can see."""

    def __init__(self, folder):
        self.folder = folder

    def add(self, name, source):
        module = name.replace("-", "_")
        (self.folder / f"{module}.py").write_text(textwrap.dedent(source), encoding="utf-8")
        self.declare(name, module)

    def declare(self, name, module):
        info = self.folder / f"{module}-1.2.dist-info"
        info.mkdir()
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.2\n")
        (info / "entry_points.txt").write_text(f"[rpdmw]\n{module} = {module}\n")

    def python(self, *arguments):
        path = os.pathsep.join([str(self.folder), *sys.path])
        return subprocess.run(
            [sys.executable, *arguments],
            env=os.environ | {"PYTHONPATH": path, "PYTHONUTF8": "1"},
            cwd=self.folder,
            capture_output=True,
            encoding="utf-8",
        )

    def rpdmw(self, *arguments):
        return self.python("-m", "rpdmw.cli", *arguments)


@pytest.fixture
def installation(tmp_path):
    return Installation(tmp_path)


@pytest.fixture(scope="module")
def module_installation(tmp_path_factory):
    return Installation(tmp_path_factory.mktemp("plugins"))
