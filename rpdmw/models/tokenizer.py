"""Texts to token ids, and ids to the windows that fit a model."""

import itertools
import re
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from tokenizers import Tokenizer

from rpdmw._fast.text import Texts
from rpdmw._fast.wordpiece import WordPiece

Ids = NDArray[np.int32]

_SURROGATE = re.compile("[\ud800-\udfff]")
_WORD_MARKS = ("Ġ", "▁")  # how byte-level and SentencePiece vocabularies start a word
REPEAT_TOKENS = 16
# In a window of the model's full length, padding drowns the content that shares it.
WINDOW_TOKENS = 96


def sample_texts() -> list[str]:
    """A page of varied texts, written for rpdmw."""
    return (Path(__file__).parent / "data" / "sample.txt").read_text("utf-8").splitlines()


def without_repeats(ids: Ids) -> Ids:
    """Drops each token that ends a run seen before, so repeated padding cannot dilute content."""
    if len(ids) <= REPEAT_TOKENS:
        return ids
    runs = np.ascontiguousarray(sliding_window_view(ids, REPEAT_TOKENS))
    _, firsts = np.unique(runs.view(f"V{runs[0].nbytes}"), return_index=True)
    return np.concatenate((ids[: REPEAT_TOKENS - 1], runs[np.sort(firsts), -1]))


class Windower:
    """Keeps whole each text that fits `max_tokens`, and cuts others into overlapping windows."""

    def __init__(self, tokenizer: Tokenizer, max_tokens: int) -> None:
        self._tokenizer, self.max_tokens = tokenizer, max_tokens
        tokenizer.no_padding()
        tokenizer.no_truncation()
        self._encode: Callable[[Texts], list[Ids]] = self._encode_any
        if WordPiece.supports(tokenizer):
            self._wordpiece = WordPiece(tokenizer)
            self._encode = self._encode_wordpiece
        example = tokenizer.encode("a")
        content = [i for i, owner in enumerate(example.sequence_ids) if owner is not None]
        ids = np.array(example.ids, np.int32)
        self._prefix, self._suffix = ids[: content[0]], ids[content[-1] + 1 :]
        self._width = max_tokens - len(self._prefix) - len(self._suffix)

    def windows(self, texts: Texts, whole: bool) -> tuple[list[Ids], NDArray[np.intp]]:
        """The windows of all texts, with special tokens, and the bounds of each text's run."""
        windows, bounds = [], [0]
        for ids in self._encode(texts):
            for part in self._cut(ids) if whole else [ids[: self._width]]:
                window = np.concatenate((self._prefix, part, self._suffix))
                # A decoder has no special tokens, and cannot read nothing at all.
                windows.append(window if len(window) else self._encode(Texts([" "]))[0])
            bounds.append(len(windows))
        return windows, np.array(bounds)

    def _cut(self, ids: Ids) -> list[Ids]:
        if len(ids) > self._width:
            ids = without_repeats(ids)
        if len(ids) <= self._width:
            return [ids]
        size = min(self._width, WINDOW_TOKENS)
        overlap = size // 6
        span = len(ids) - overlap
        count = -(-span // (size - overlap))
        starts = [span * index // count for index in range(count + 1)]
        return [ids[start : end + overlap] for start, end in itertools.pairwise(starts)]

    def _encode_wordpiece(self, texts: Texts) -> list[Ids]:
        ids, offsets = self._wordpiece.encode(texts)
        return [ids[start:end] for start, end in itertools.pairwise(offsets.tolist())]

    def _encode_any(self, texts: Texts) -> list[Ids]:
        valid = [_SURROGATE.sub("\ufffd", text) for text in texts]
        encodings = self._tokenizer.encode_batch_fast(valid, add_special_tokens=False)
        return [np.array(encoding.ids, np.int32) for encoding in encodings]

    @cached_property
    def whole_words(self) -> frozenset[str]:
        tokens = list(self._tokenizer.get_vocab(with_added_tokens=False))
        starts = [token for token in tokens if token.startswith(_WORD_MARKS)]
        if len(starts) > len(tokens) // 10 and (decoder := self._tokenizer.decoder):
            tokens = [decoder.decode([token]).strip() for token in starts]
        return frozenset(token.lower() for token in tokens if token.isalpha())
