"""Cells that a spreadsheet would run as formulas."""

import re

_FORMULA = re.compile(r"\s*[=+\-@]")
_NUMBER = re.compile(r"[+-]\d*[.,]?\d+(?:[eE][+-]?\d+)?")


def _is_formula(cell: str) -> bool:
    return bool(_FORMULA.match(cell)) and not (len(cell) < 40 and _NUMBER.fullmatch(cell))


def guard(cell: str) -> str:
    """Put an apostrophe before a formula, which keeps it text."""
    return f"'{cell}" if _is_formula(cell) else cell


def unguard(cell: str) -> str:
    """What `cell` was, if a guard was put before it. It may also have been written so."""
    return cell[1:] if cell.startswith("'") and _is_formula(cell.lstrip("'")) else cell
