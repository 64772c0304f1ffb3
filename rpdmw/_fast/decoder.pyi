from collections.abc import Iterable
from typing import TypeAlias

from rpdmw._fast.knowledge import Knowledge

Found: TypeAlias = tuple[int, int, int, str, float, int, int]

def decode(knows: Knowledge, texts: Iterable[str], runners_up: bool = False) -> list[Found]: ...
