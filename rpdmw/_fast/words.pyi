from collections.abc import Iterable

from rpdmw._fast.lexicon import Lexicon

def word_places(
    texts: Iterable[str], skip_literals: bool = True, unknown_to: Lexicon | None = None
) -> list[tuple[int, int, int]]: ...
