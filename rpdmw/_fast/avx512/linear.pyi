import numpy as np
from numpy.typing import NDArray

_Floats = NDArray[np.float32]

class Linear:
    inputs: int
    outputs: int
    def __init__(
        self,
        levels: NDArray[np.int8],
        steps: _Floats,
        bias: _Floats,
        centre: _Floats,
        gain: _Floats,
    ) -> None: ...
    def __call__(
        self, rows: _Floats, out: _Floats | None = None, gelu: bool = False
    ) -> _Floats: ...
