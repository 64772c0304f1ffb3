import numpy as np
from numpy.typing import NDArray

_Floats = NDArray[np.float32]

def attend(
    queries: _Floats, keys_values: _Floats, spans: NDArray[np.int32], heads: int
) -> _Floats: ...
def add_norm(
    rows: _Floats, addends: _Floats, gain: _Floats, bias: _Floats, epsilon: float
) -> None: ...
