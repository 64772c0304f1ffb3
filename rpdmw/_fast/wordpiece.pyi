from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

class WordPiece:
    def __init__(self, tokenizer: Tokenizer) -> None: ...
    @staticmethod
    def supports(tokenizer: Tokenizer) -> bool: ...
    def encode(self, texts: Iterable[str]) -> tuple[NDArray[np.int32], NDArray[np.int64]]: ...
