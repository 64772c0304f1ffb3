"""Which format a file name stands for."""

from pathlib import Path

from rpdmw.errors import Error

FORMATS = ("txt", "jsonl", "json", "csv", "tsv", "parquet")
_OTHER_NAMES = {"ndjson": "jsonl", "tab": "tsv", "text": "txt", "pq": "parquet"}


def is_gzipped(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def format_of(path: Path, way_out: str = "") -> str:
    plain = path.with_suffix("") if is_gzipped(path) else path
    extension = plain.suffix.lower().removeprefix(".")
    name = _OTHER_NAMES.get(extension, extension)
    if name in FORMATS:
        return name
    if name in ("xlsx", "xls", "ods"):
        raise Error(f"{path}: workbooks are not supported. Use CSV, which spreadsheets also take.")
    known = ", ".join(f".{name}" for name in FORMATS)
    raise Error(f"{path}: its name gives no format. End it in one of {known}{way_out}.")
