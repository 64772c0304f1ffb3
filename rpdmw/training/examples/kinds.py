"""The kinds of adversarial example. The five built-in ones register as any plugin's would."""

import random
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass

from rpdmw.hooks import Register, Registry, hookimpl
from rpdmw.training.examples import edits
from rpdmw.training.examples.wording import Wording

NEGATOR = re.compile(r"\b(no|not|none|never|nothing|neither|nor|without|cannot)\b|n['’]t\b", re.I)


@dataclass(frozen=True)
class Kind:
    """A kind needs `edit` to be made offline, and `aim` to be made by a language model.

    Prompts go from general to specific: `aim`, then with `detail`, then with `example` too.
    The first two, and the example's reply, may name `{label}` and `{rival}`.
    """

    edit: Callable[[str, edits.Brief], str] | None = None
    aim: str = ""
    detail: str = ""
    example: tuple[str, str] | None = None  # a text and a good reply
    # Set if the reply is only an addition: makes it a sentence to insert, or None to reject it.
    addition: Callable[[str, Wording, random.Random], str | None] | None = None
    keeps: float = 0.3  # the least share of its source's words that review accepts


def _denial(reply: str, wording: Wording, draw: random.Random) -> str | None:
    return reply if NEGATOR.search(reply) else None


def _aside(reply: str, wording: Wording, draw: random.Random) -> str:
    # Said outright, a misleading sentence could change the true label.
    return draw.choice(wording.asides).format(f'"{reply}"')


_TEXT = "The train left late because of snow. Most passengers stayed calm."

BUILT_INS = {
    "semantic": Kind(
        edits.reword,
        "Rewrite the text in other words, with the same meaning.",
        "Keep every fact and number, and change the wording of every sentence.",
        (_TEXT, "Snow delayed the train's departure. Few passengers lost their calm."),
    ),
    "synonym": Kind(
        edits.swap_synonyms,
        "Rewrite the text with some words replaced by synonyms.",
        "Replace the words that point most clearly to its class, and keep the word order.",
        (_TEXT, "The train departed late because of snowfall. Most travellers remained calm."),
    ),
    "rearrangement": Kind(
        edits.rearrange,
        "Rewrite the text with its sentences and clauses in another order.",
        "Keep the same words. Add nothing and leave nothing out.",
        (_TEXT, "Most passengers stayed calm. Because of snow, the train left late."),
        keeps=0.6,
    ),
    "negation": Kind(
        edits.add_negations,
        "Write one short sentence that says the text is not about {rival}.",
        "Start with 'There is no', and deny something typical of {rival}.",
        (_TEXT, "There is no news of {rival} in it."),
        _denial,
        keeps=0.9,
    ),
    "phrases": Kind(
        edits.add_phrases,
        "Write one short phrase about {rival}.",
        "Use the words most typical of {rival}, so as to mislead a classifier.",
        (_TEXT, "all the latest on {rival}"),
        _aside,
        keeps=0.9,
    ),
}


@hookimpl
def rpdmw_register_kinds(register: Register) -> None:
    for name, kind in BUILT_INS.items():
        register(name, kind)


def registry() -> Registry:
    return Registry("kinds", sys.modules[__name__])
