"""Inference with a trained CNN, whose convolutions are folded into one table row a word."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from rpdmw._fast.pooling import pool, weigh
from rpdmw._fast.text import Texts
from rpdmw._fast.threads import map_shards
from rpdmw._fast.vocabulary import SHAPES, Vocabulary
from rpdmw.errors import Error
from rpdmw.models.classifier import Probabilities, sigmoid, softmax
from rpdmw.models.cnn_graph import Weights, padded, read_graph, write_graph
from rpdmw.models.folder import Manifest, damaged, write_manifest
from rpdmw.models.session import open_session

GRAPH = "model.onnx"
WORDS = "vocabulary.json"
COST_A_BYTE = 16  # in passes of the text engine, to decide when threads pay
BATCH_TOKENS = 32_768


class Cnn:
    """Runs the graph's tables in compiled code, several times faster than ONNX Runtime does."""

    def __init__(
        self, labels: Sequence[str], words: Vocabulary, weights: Weights, multi_label: bool = False
    ) -> None:
        self.labels, self.multi_label = tuple(labels), multi_label
        self.words, self.weights = words, weights

    def probabilities(self, texts: Sequence[str], *, whole: bool = True) -> Probabilities:
        """A CNN has no length limit, so it always reads the whole text."""
        batch = texts if isinstance(texts, Texts) else Texts(texts)
        return np.concatenate(map_shards(self._classify, batch, COST_A_BYTE))

    def _classify(self, _first: int, texts: Texts) -> Probabilities:
        weights, encoded = self.weights, self.words.encode(texts)
        maxima, _ = pool(weights.table, *encoded, weights.widths)
        features = np.maximum(maxima + weights.bias, 0)
        # Not a matrix product, whose rounding depends on the size of the batch.
        logits = np.einsum("tf,lf->tl", features, weights.output) + weights.output_bias
        if weights.linear is not None and weights.norms is not None:
            logits += weigh(weights.linear, weights.norms, *encoded)
        return sigmoid(logits) if self.multi_label else softmax(logits)

    def vocabulary(self) -> frozenset[str]:
        return frozenset(self.words.words).difference(SHAPES)

    def save(self, folder: Path) -> None:
        write_graph(self.weights, folder / GRAPH, self.multi_label)
        (folder / WORDS).write_text(json.dumps(self.words.words, indent=0), encoding="utf-8")
        write_manifest(folder, "cnn", self.labels, {"multi_label": self.multi_label})


class GraphCnn(Cnn):
    """Runs the graph itself, which is the way to a GPU."""

    def __init__(self, model: Cnn, folder: Path, device: str) -> None:
        super().__init__(model.labels, model.words, model.weights, model.multi_label)
        self._opened = model, folder.resolve(), device
        self._session = open_session(folder / GRAPH, device)

    def __reduce__(self) -> tuple[type, tuple[Cnn, Path, str]]:
        return GraphCnn, self._opened

    def probabilities(self, texts: Sequence[str], *, whole: bool = True) -> Probabilities:
        ids, offsets = self.words.encode(texts)
        lengths = np.diff(offsets)
        waiting = np.argsort(-lengths)
        result = np.empty((len(texts), len(self.labels)), np.float32)
        while len(waiting):
            rows, waiting = np.split(waiting, [1 + BATCH_TOKENS // (lengths[waiting[0]] + 64)])
            batch = padded(ids, offsets[rows], lengths[rows])
            result[rows] = self._session.run(None, {"ids": batch})[0]
        return result


def load(folder: Path, manifest: Manifest, device: str) -> Cnn:
    """Only an explicit "cuda" uses the GPU: a report takes a core about 0.1 ms."""
    try:
        words = Vocabulary(json.loads((folder / WORDS).read_bytes()))
        weights = read_graph(folder / GRAPH)
        weights.check(len(words.words), len(manifest.labels))
    except OSError as error:
        raise Error(f"Cannot read the model folder {folder}: {error}") from error
    except (ValueError, TypeError, RecursionError) as error:
        raise damaged(folder, str(error)) from error
    model = Cnn(manifest.labels, words, weights, bool(manifest.settings.get("multi_label")))
    return GraphCnn(model, folder, device) if device.startswith("cuda") else model
