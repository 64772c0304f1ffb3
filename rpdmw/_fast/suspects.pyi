from collections.abc import Iterable

from rpdmw._fast.lexicon import Lexicon

class Words:
    def __init__(self, skip_literals: bool) -> None: ...
    def __call__(self, texts: Iterable[str]) -> list[tuple[int, int, int]]: ...

class UnknownWords(Words):
    def __init__(self, skip_literals: bool, lexicon: Lexicon) -> None: ...
