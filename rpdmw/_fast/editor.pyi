from collections.abc import Iterable, Sequence

from rpdmw._fast.edits import Edit
from rpdmw._fast.text import Texts

_Spans = Sequence[Sequence[tuple[int, int]]]

class Editor:
    def __init__(
        self,
        edits: Iterable[Edit],
        weights: Iterable[float],
        never: Iterable[str] = (),
        phrases: Iterable[str] = (),
    ) -> None: ...
    def by_key(
        self,
        texts: Iterable[str],
        keys: Iterable[int],
        k: int,
        replicates: int,
        protected: _Spans = (),
    ) -> Texts: ...
    def by_word(
        self,
        texts: Iterable[str],
        secret: bytes,
        rate: float,
        replicates: int,
        protected: _Spans = (),
    ) -> Texts: ...
