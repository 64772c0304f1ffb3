from collections.abc import Iterable, Mapping

from rpdmw._fast.edits import WordSwap
from rpdmw._fast.spelling import Speller
from rpdmw._fast.usage import Usage

class Sources:
    def __init__(
        self,
        speller: Speller,
        usage: Usage,
        synonyms: WordSwap,
        model_words: Iterable[str],
        fixed: Iterable[str],
        alarming: Iterable[str],
        channel: Mapping[str, float],
    ) -> None: ...
