"""Writes the package that a new plugin starts from."""

import re
from os import PathLike
from pathlib import Path
from string import Template

from rpdmw.errors import Error
from rpdmw.plugins.catalogue import catalogue, short_name

DATA = Path(__file__).with_name("data")
VALID_NAME = re.compile(r"[A-Za-z][A-Za-z0-9]*(?:[-_][A-Za-z0-9]+)*")
LONGEST_NAME = 50
FILES = {
    "pyproject.toml": "pyproject.toml.in",
    "README.md": "README.md.in",
    "$module/__init__.py": "plugin.py.in",
    "tests/test_$module.py": "test_plugin.py.in",
}


def new_plugin(name: str, parent: str | PathLike[str] = ".") -> Path:
    """Write the package `rpdmw-NAME` into the new folder `parent/NAME`."""
    if len(name) > LONGEST_NAME or not VALID_NAME.fullmatch(name):
        raise Error(
            f"A plugin's name starts with a letter, and has up to {LONGEST_NAME} letters, digits "
            f"and inner hyphens, unlike {name!r:.60}."
        )
    short, folder = short_name(name), Path(parent, name)
    if folder.exists() or folder.is_symlink():
        raise Error(f"{folder} exists already. Choose another name, or remove it.")
    for hook, entry in catalogue().entries:
        if hook == "perturbations" and entry.name in (short, f"{short}-stretch"):
            raise Error(f"The name {entry.name!r} is taken ({entry.plugin}). Choose another.")
    fields = {"name": short, "module": f"rpdmw_{short.replace('-', '_')}"}
    for target, source in FILES.items():
        path = folder / Template(target).substitute(fields)
        path.parent.mkdir(parents=True, exist_ok=True)
        template = Template((DATA / source).read_text(encoding="utf-8"))
        path.write_text(template.substitute(fields), encoding="utf-8")
    return folder
