"""The built-in defence methods."""

import math

from rpdmw.defense.published import Ird, Rpd
from rpdmw.defense.shield import Shield
from rpdmw.defense.smooth import Smooth
from rpdmw.defense.toolkit import Toolkit, Verdict, with_repairs
from rpdmw.hooks import Register, hookimpl
from rpdmw.stages import stage


def bare(toolkit: Toolkit, texts: list[str]) -> list[Verdict]:
    """The model as its own library runs it, which reads only the start of a long text."""
    scored = toolkit.score(texts, whole=False)
    return [Verdict([text], scored[row : row + 1], [1]) for row, text in enumerate(texts)]


def repair_only(toolkit: Toolkit, texts: list[str]) -> list[Verdict]:
    with stage("repair"):
        repaired, counts = toolkit.repairer.repair_and_count(texts)
    return with_repairs(toolkit.vote([[text] for text in repaired]), repaired, counts)


@hookimpl
def rpdmw_register_methods(register: Register) -> None:
    register("none", bare)
    register("repair", repair_only)
    register("rpd", Rpd())
    register("ird", Ird())
    register("shield", Shield())
    register("shield-strong", Shield(sure_margin=math.inf, samples=8, suspicion=1.0))
    register("smooth", Smooth())
