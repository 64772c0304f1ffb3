"""`shield`: repair a text, then try the other ways in which it may have been meant."""

import math
from dataclasses import dataclass

from rpdmw.defense.catching import Catching
from rpdmw.defense.inquiry import Inquiry
from rpdmw.defense.passages import without_padding
from rpdmw.defense.toolkit import Toolkit, Verdict, with_repairs
from rpdmw.defense.weighing import weigh
from rpdmw.errors import Error
from rpdmw.limits import checked_count, checked_fraction
from rpdmw.stages import stage

MOST_SAMPLES = 100


@dataclass(frozen=True)
class Shield:
    """The repaired text decides, unless a likely other reading of it clearly says otherwise.

    Attributes:
        sure_margin: The higher, the surer a text may be, in log odds, and still have readings
            tried. With infinity, every text gets all of them.
        samples: The most readings of a text, beside the likeliest.
        suspicion: Powers of ten taken off the odds of each word as written.
        noise: Where a `Defense` names perturbations or weights, their chance to edit each word
            of a doubtful text's readings.
    """

    sure_margin: float = 5.0
    samples: int = 6
    suspicion: float = 1.5
    noise: float = 0.1

    def __post_init__(self) -> None:
        checked_count("samples", self.samples, 0, MOST_SAMPLES)
        checked_fraction("noise", self.noise)
        for name, most in (("sure_margin", math.inf), ("suspicion", 9)):
            value = getattr(self, name)
            if not isinstance(value, int | float) or not 0 <= value <= most:
                raise Error(f"{name} must be a number from 0 to {most}, not {value!r}.")

    def __call__(self, toolkit: Toolkit, texts: list[str]) -> list[Verdict]:
        with stage("repair"):
            repaired, counts = toolkit.bold_repairer.repair_and_count(texts)
            read = list(map(without_padding, repaired))
        inquiry = Inquiry(toolkit, texts, counts, **vars(self))
        if toolkit.watch:
            hearing = Catching(inquiry, toolkit.watch).run(read)
        else:
            hearing = weigh(inquiry, read)
        return with_repairs(hearing.verdicts(), repaired, counts)
