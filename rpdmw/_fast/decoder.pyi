from collections.abc import Iterable
from typing import TypeAlias

from rpdmw._fast.knowledge import Knowledge

Found: TypeAlias = tuple[int, int, int, str, float, int]

def decode(
    knows: Knowledge, texts: Iterable[str], lists_doubts: bool = False
) -> tuple[list[Found], list[Found]]: ...
