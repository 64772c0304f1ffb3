from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from rpdmw._fast.edits import Edit
from rpdmw._fast.text import Texts

_Spans = Sequence[Sequence[tuple[int, int]]]
_T = TypeVar("_T")

class Site:
    @property
    def word(self) -> str: ...
    @property
    def before(self) -> str: ...
    @property
    def after(self) -> str: ...
    def random(self) -> float: ...
    def choice(self, options: Sequence[_T]) -> _T: ...

class Editor:
    def __init__(
        self,
        edits: Iterable[Edit | Callable[[list[Site]], list[str | None]]],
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

def stream_keys(secret: bytes, texts: Iterable[str], counts: Iterable[int]) -> list[int]: ...
