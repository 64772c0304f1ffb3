from collections.abc import Iterable, Mapping

from rpdmw._fast.edits import WordSwap
from rpdmw._fast.spelling import Speller

class Sources:
    def __init__(
        self,
        speller: Speller,
        synonyms: WordSwap,
        model_words: Iterable[str],
        fixed: Iterable[str],
        channel: Mapping[str, float],
    ) -> None: ...
