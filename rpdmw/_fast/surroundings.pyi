from collections.abc import Iterable

from rpdmw._fast.knowledge import Knowledge

def foreign(knows: Knowledge, texts: Iterable[str]) -> list[list[tuple[int, int]]]: ...
