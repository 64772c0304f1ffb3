"""The built-in defence methods."""

import math

from rpdmw.defense.hearing import Hearing
from rpdmw.defense.passages import without_padding
from rpdmw.defense.published import Ird, Rpd
from rpdmw.defense.shield import Shield
from rpdmw.defense.smooth import Smooth
from rpdmw.defense.toolkit import Toolkit, Verdict, with_repairs
from rpdmw.hooks import Register, hookimpl
from rpdmw.stages import stage


def bare(toolkit: Toolkit, texts: list[str]) -> list[Verdict]:
    """The model as its own library runs it, which reads only the start of a long text."""
    return Hearing(toolkit, texts, whole=False).verdicts()


def repair_only(toolkit: Toolkit, texts: list[str]) -> list[Verdict]:
    with stage("repair"):
        repaired, counts = toolkit.repairer.repair_and_count(texts)
        read = list(map(without_padding, repaired))
    return with_repairs(Hearing(toolkit, read).verdicts(), repaired, counts)


@hookimpl
def rpdmw_register_methods(register: Register) -> None:
    register("none", bare)
    register("repair", repair_only)
    register("rpd", Rpd())
    register("ird", Ird())
    register("shield", Shield())
    register("shield-strong", Shield(sure_margin=math.inf, samples=8))
    register("smooth", Smooth())
