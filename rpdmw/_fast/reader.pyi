from collections.abc import Iterable, Mapping, Sequence

from rpdmw._fast.edits import WordSwap
from rpdmw._fast.lexicon import Lexicon, WordPairs
from rpdmw._fast.spelling import Speller
from rpdmw._fast.text import Texts

_Spans = Sequence[Sequence[tuple[int, int]]]

class Sources:
    def __init__(
        self,
        speller: Speller,
        usage: Lexicon,
        synonyms: WordSwap,
        model_words: Iterable[str],
        fixed: Iterable[str],
        alarming: Iterable[str],
        channel: Mapping[str, float],
    ) -> None: ...

class Reader:
    def __init__(self, sources: Sources, pairs: WordPairs) -> None: ...
    def likeliest(self, texts: Iterable[str], protected: _Spans = ()) -> Texts: ...
    def swaps(
        self, texts: Iterable[str], least: float, protected: _Spans = ()
    ) -> list[list[tuple[float, int, int, str]]]: ...
    def sample(
        self,
        texts: Iterable[str],
        secret: bytes,
        samples: range,
        suspicion: float,
        protected: _Spans = (),
    ) -> Texts: ...
