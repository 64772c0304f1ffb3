"""The built-in repair steps."""

from rpdmw.hooks import Register, hookimpl
from rpdmw.perturb.repairs.characters import Characters
from rpdmw.perturb.repairs.spacing import SpacedLetters, SplitWords
from rpdmw.perturb.repairs.spelling import Spelling
from rpdmw.perturb.repairs.symbols import Symbols


@hookimpl
def rpdmw_register_repairs(register: Register) -> None:
    register("characters", Characters)
    register("symbols", Symbols)
    register("spaced-letters", SpacedLetters)
    register("split-words", SplitWords)
    register("spelling", Spelling)
