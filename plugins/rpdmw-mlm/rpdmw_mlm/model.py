"""Asks a masked language model which words fit between two contexts."""

import json
from functools import lru_cache
from pathlib import Path

import numpy as np
import onnxruntime
from huggingface_hub import snapshot_download
from safetensors.numpy import load_file
from tokenizers import Tokenizer

import rpdmw
from rpdmw_mlm.graph import Graph

FILES = ["config.json", "model.safetensors", "tokenizer.json"]
CONTEXT_TOKENS = 24  # on each side
KEPT_GUESSES = 32
CACHED_CONTEXTS = 1 << 14

Guesses = tuple[tuple[str, float], ...]


class MaskedModel:
    def __init__(self, name: str) -> None:
        folder = Path(
            name if Path(name).is_dir() else snapshot_download(name, allow_patterns=FILES)
        )
        config = json.loads((folder / "config.json").read_bytes())
        if (config.get("model_type"), config.get("activation")) != ("distilbert", "gelu"):
            raise rpdmw.Error(f"{name} is not a DistilBERT model.")
        stored = load_file(folder / "model.safetensors")
        if "vocab_transform.weight" not in stored:
            raise rpdmw.Error(f"{name} has no masked language model head.")
        self.tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self.tokenizer.no_padding()
        self.tokenizer.no_truncation()
        self.tokenizer.encode_special_tokens = True  # "[MASK]" in a text is just text
        vocabulary = self.tokenizer.get_vocab()
        self.marks = [vocabulary[mark] for mark in ("[CLS]", "[MASK]", "[SEP]")]
        self.words = sorted(word for word in vocabulary if word.isalpha() and len(word) > 1)
        weights = {key: array.astype(np.float32, copy=False) for key, array in stored.items()}
        graph = Graph(weights, config).write([vocabulary[word] for word in self.words])
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # sites run side by side instead
        self.session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        self.guesses = lru_cache(CACHED_CONTEXTS)(self._guesses)

    def _guesses(self, before: str, after: str) -> Guesses:
        """The likeliest words with their odds. One site a run: int8 scales depend on all the
        tokens in a run, so batch mates would change the answer."""
        start, mask, end = self.marks
        left, right = self._ids(before)[-CONTEXT_TOKENS:], self._ids(after)[:CONTEXT_TOKENS]
        ids = np.array([[start, *left, mask, *right, end]], np.int64)
        positions = np.arange(ids.size, dtype=np.int64)[None]
        feed = {"ids": ids, "positions": positions, "at": np.array([1 + len(left)], np.int64)}
        logits = self.session.run(None, feed)[0].ravel()
        best = np.argpartition(-logits, min(KEPT_GUESSES, len(logits)) - 1)[:KEPT_GUESSES]
        best = best[np.lexsort((best, -logits[best]))]
        odds = np.exp(logits[best] - logits[best[0]]).tolist()
        return tuple(zip((self.words[i] for i in best), odds, strict=True))

    def _ids(self, text: str) -> list[int]:
        valid = text.encode("utf-8", "replace").decode()  # tokenizers refuses lone surrogates
        return self.tokenizer.encode(valid, add_special_tokens=False).ids
