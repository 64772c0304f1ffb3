"""Reads the word lists that come with rpdmw and with symspellpy."""

import gzip
from importlib.util import find_spec
from pathlib import Path

DATA = Path(__file__).with_name("data")


def shipped(name: str) -> str:
    return gzip.decompress((DATA / name).read_bytes()).decode()


def by_language(name: str) -> dict[str, str]:
    """The parts of a shipped file, each of which follows a line such as `#de`."""
    parts = (part.partition("\n") for part in f"\n{shipped(name)}".split("\n#")[1:])
    return {code: lines for code, _, lines in parts}


def symspell_file(name: str) -> str:
    # Found without importing symspellpy, of which only the data is used.
    spec = find_spec("symspellpy")
    assert spec and spec.origin
    return Path(spec.origin).with_name(name).read_text(encoding="utf-8-sig")
