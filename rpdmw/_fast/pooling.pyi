import numpy as np
from numpy.typing import NDArray

REPEATS: tuple[float, float]

def weigh(
    table: NDArray[np.float32],
    norms: NDArray[np.float32],
    ids: NDArray[np.int32],
    offsets: NDArray[np.int64],
) -> NDArray[np.float32]: ...
def pool(
    table: NDArray[np.float32],
    ids: NDArray[np.int32],
    offsets: NDArray[np.int64],
    widths: NDArray[np.int32],
    trace: bool = False,
) -> tuple[NDArray[np.float32], NDArray[np.int32]]: ...
