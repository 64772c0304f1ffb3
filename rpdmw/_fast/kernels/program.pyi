from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

THREADS: int

class Step:
    sources: tuple[Step | None, ...]
    width: int
    per_text: bool

class Embed(Step):
    def __init__(
        self,
        words: NDArray[np.float32],
        positions: NDArray[np.float32] | None,
        place: tuple[int, int] = (-1, 0),
    ) -> None: ...

class Neighbours(Step):
    def __init__(self, source: Step) -> None: ...

class Pool(Step):
    def __init__(self, source: Step, mean: bool) -> None: ...

class Program:
    def __init__(self, steps: Iterable[Step]) -> None: ...
    def __call__(
        self,
        ids: NDArray[np.int32],
        bounds: NDArray[np.int32],
        fine: bool = False,
        threads: int = 1,
    ) -> NDArray[np.float32]: ...
