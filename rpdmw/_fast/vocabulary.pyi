from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

SHAPES: tuple[str, ...]

class Vocabulary:
    words: tuple[str, ...]
    def __init__(self, words: Iterable[str]) -> None: ...
    def encode(self, texts: Sequence[str]) -> tuple[NDArray[np.int32], NDArray[np.int64]]: ...

def all_words(
    texts: Sequence[str],
) -> tuple[list[str], NDArray[np.int32], NDArray[np.int64]]: ...
