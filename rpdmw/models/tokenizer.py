"""Texts to token ids, and ids to the windows that fit a model."""

import itertools
import re
from collections.abc import Callable, Sequence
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


def without_repeats(ids: Ids, fits: bool) -> Ids:
    """Drops repeated padding, so that it cannot dilute the content.

    A run that repeats back to back keeps one turn. In a text that does not fit the model, each
    token that ends a run seen before goes too.
    """
    if len(ids) <= REPEAT_TOKENS or (fits and not _has_stutter(ids)):
        return ids
    runs = np.ascontiguousarray(sliding_window_view(ids, REPEAT_TOKENS))
    _, firsts, kinds = np.unique(runs.view(f"V{runs[0].nbytes}").ravel(), True, True)
    since_first = np.arange(len(runs)) - firsts[kinds]
    stutters = (since_first > 0) & (since_first <= REPEAT_TOKENS)
    dropped = np.convolve(stutters, np.ones(REPEAT_TOKENS, bool))
    dropped[REPEAT_TOKENS - 1 :] |= since_first > 0
    return ids[~dropped]


def _has_stutter(ids: Ids) -> bool:
    """Whether some run repeats back to back. Most texts have too few equal tokens for that."""
    if len(ids) - len(set(ids.tolist())) < REPEAT_TOKENS:
        return False
    repeated = b"\x01" * REPEAT_TOKENS
    return any(repeated in (ids[p:] == ids[:-p]).tobytes() for p in range(1, REPEAT_TOKENS + 1))


class Windower:
    """Keeps whole each text that fits `max_tokens`, and cuts others into overlapping windows."""

    def __init__(self, tokenizer: Tokenizer, max_tokens: int) -> None:
        self._tokenizer = tokenizer
        tokenizer.no_padding()
        tokenizer.no_truncation()
        self._encode: Callable[[Texts], list[Ids]] = self._encode_any
        if WordPiece.supports(tokenizer):
            self._wordpiece = WordPiece(tokenizer)
            self._encode = self._encode_wordpiece
        self._is_special = np.zeros(max(tokenizer.get_vocab().values()) + 1, bool)
        unknown = getattr(tokenizer.model, "unk_token", None) or "<unk>"
        for id_, token in tokenizer.get_added_tokens_decoder().items():
            self._is_special[id_] = token.special and token.content not in (unknown, "[UNK]")
        example = tokenizer.encode("a")
        content = [i for i, owner in enumerate(example.sequence_ids) if owner is not None]
        ids = np.array(example.ids, np.int32)
        self._prefix, self._suffix = ids[: content[0]], ids[content[-1] + 1 :]
        self._width = max_tokens - len(self._prefix) - len(self._suffix)

    def windows(self, texts: Texts, whole: bool) -> tuple[list[Ids], NDArray[np.intp]]:
        """The windows of all texts, with special tokens, and the bounds of each text's run."""
        windows, bounds = [], [0]
        for row, ids in enumerate(self._encode(texts)):
            if whole and self._is_special[ids].any():
                ids = self._encode_literally(texts[row])
            for part in self._cut(ids) if whole else [ids[: self._width]]:
                window = np.concatenate((self._prefix, part, self._suffix))
                # A decoder has no special tokens, and cannot read nothing at all.
                windows.append(window if len(window) else self._encode(Texts([" "]))[0])
            bounds.append(len(windows))
        return windows, np.array(bounds)

    def are_plain(self, texts: Sequence[str]) -> list[bool]:
        """For each text, whether reading it whole gives the ids that its own library would."""
        return [
            len(ids) <= self._width and not (self._is_special[ids].any() or _has_stutter(ids))
            for ids in self._encode(Texts(texts))
        ]

    def window_texts(self, text: str) -> list[str]:
        """A text's windows, written out again."""
        windows, _ = self.windows(Texts([text]), whole=True)
        return self._tokenizer.decode_batch([window.tolist() for window in windows])

    @cached_property
    def _literal_tokenizer(self) -> Tokenizer:
        tokenizer = Tokenizer.from_str(self._tokenizer.to_str())
        tokenizer.encode_special_tokens = True
        return tokenizer

    def _encode_literally(self, text: str) -> Ids:
        """A `[SEP]` that a user wrote is text, and not a message to the model."""
        valid = _SURROGATE.sub("\ufffd", text)
        ids = np.array(
            self._literal_tokenizer.encode(valid, add_special_tokens=False).ids, np.int32
        )
        return ids[~self._is_special[ids]]  # SentencePiece also has them as ordinary pieces

    def _cut(self, ids: Ids) -> list[Ids]:
        ids = without_repeats(ids, len(ids) <= self._width)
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
