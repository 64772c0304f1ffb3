from collections.abc import Iterable, Sequence

from rpdmw._fast.pairs import WordPairs
from rpdmw._fast.sources import Sources
from rpdmw._fast.text import Texts

_Spans = Sequence[Sequence[tuple[int, int]]]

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
