"""Random variants of a text, and its deterministic repair."""

from rpdmw.perturb.perturbations import CharacterTable, WordTable
from rpdmw.perturb.perturber import Perturber, split_sentences
from rpdmw.perturb.repairer import Repairer, repair

__all__ = ["CharacterTable", "Perturber", "Repairer", "WordTable", "repair", "split_sentences"]
