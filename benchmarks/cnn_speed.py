"""The CNN's inference and training beside the stock ways: python -m benchmarks.cnn_speed"""

import re
import tempfile
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import onnxruntime
import torch
from torch import Tensor, nn

from benchmarks.common import print_table, race, rows
from rpdmw._fast.threads import usable_cores
from rpdmw.models.cnn import Cnn
from rpdmw.training import corpus
from rpdmw.training.cnn import CnnLearner
from rpdmw.training.loop import Trainer
from rpdmw.training.settings import Settings

TRAINING_ROWS = 192
WORD = re.compile(r"[^\W_]+")


class StockCnn(nn.Module):
    """The same convolutions and weights, written the usual way. It is spared the linear path."""

    def __init__(self, learner: CnnLearner) -> None:
        super().__init__()
        network = learner.network
        self.numbers = {word: number for number, word in enumerate(learner.words.words, 1)}
        weights = network.embeddings.detach().clone()
        self.embedding = nn.Embedding.from_pretrained(weights, freeze=False, padding_idx=0)
        self.convolutions = nn.ModuleList(nn.Conv1d(300, 100, w, padding=w) for w in (3, 4, 5))
        parts = network.kernels.detach().split([300, 400, 500]), network.bias.detach().split(100)
        for layer, kernel, bias in zip(self.convolutions, *parts, strict=True):
            layer.weight.data.copy_(kernel.view(-1, 100, 300).permute(1, 2, 0))
            layer.bias.data.copy_(bias)
        self.dropout, self.output = nn.Dropout(0.5), nn.Linear(300, len(learner.labels))
        self.output.load_state_dict(network.output.state_dict())

    def forward(self, ids: Tensor) -> Tensor:
        embedded = self.embedding(ids).transpose(1, 2)
        features = [layer(embedded).relu().max(2).values for layer in self.convolutions]
        return self.output(self.dropout(torch.cat(features, 1)))

    def encode(self, text: str) -> Tensor:
        return torch.tensor([self.numbers.get(word, 0) for word in WORD.findall(text.lower())])


def stock_onnx(stock: StockCnn, graph: Path, size: int, workers: int) -> Callable:
    """Length-sorted batches of `size`. Each worker has its share of the cores."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = usable_cores() // workers
    options.add_session_config_entry("session.force_spinning_stop", "1")
    session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])

    def run(texts: list[str]) -> np.ndarray:
        ids = nn.utils.rnn.pad_sequence([stock.encode(text) for text in texts], batch_first=True)
        return session.run(None, {"ids": ids.numpy()})[0].argmax(1)

    def classify(texts: Sequence[str]) -> np.ndarray:
        order = np.argsort([len(text) for text in texts])
        batches = [[texts[i] for i in order[at : at + size]] for at in range(0, len(texts), size)]
        with ThreadPoolExecutor(workers) as pool:
            return np.concatenate(list(pool.map(run, batches)))[order.argsort()]

    return classify


def stock_epoch(stock: StockCnn, ids: list[Tensor], targets: Tensor, tuned: bool) -> Callable:
    """Tokenizing is left out of its time. `tuned` sorts by length and uses bfloat16."""
    optimizer = torch.optim.Adam(stock.parameters(), fused=tuned)
    order = torch.tensor([len(row) for row in ids]).argsort() if tuned else torch.randperm(len(ids))

    def epoch() -> None:
        for batch in order.split(32):
            padded = nn.utils.rnn.pad_sequence([ids[at] for at in batch], batch_first=True)
            with torch.autocast("cpu", enabled=tuned):
                loss = nn.functional.cross_entropy(stock(padded), targets[batch])
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()

    return epoch


def report(title: str, count: int, seconds: dict[str, float]) -> None:
    body = (
        [name, f"{count / s:,.0f}", f"{s / seconds['rpdmw']:.1f}x"] for name, s in seconds.items()
    )
    print_table([title, "Reports a second", "Time over rpdmw's"], body)


def main() -> None:
    train = rows("tcga-reports/train")
    examples = corpus.checked_examples([r["text"] for r in train], [r["label"] for r in train])
    labels, settings = corpus.label_set(examples), Settings()
    learner = CnnLearner.of(examples, labels, settings.completed(False), torch.device("cpu"))
    Trainer(learner, examples, [], Settings(epochs=2)).fit()
    model, stock = learner.classifier(), StockCnn(learner).eval()

    texts = [row["text"] for row in rows("tcga-reports/test")]
    with tempfile.TemporaryDirectory() as folder:
        graph, shape = Path(folder, "stock.onnx"), ({0: "texts", 1: "words"},)
        example = (torch.ones(2, 9, dtype=torch.long),)
        torch.onnx.export(stock, example, graph, dynamic_shapes=shape, verbose=False)
        peers = {
            f"stock ONNX, batches of {size}, {workers} at a time": stock_onnx(
                stock, graph, size, workers
            )
            for size in (1, 8)
            for workers in {1, usable_cores()}
        }
    runners = {"rpdmw": lambda texts: model.probabilities(texts).argmax(1), **peers}
    ours = Cnn(labels, learner.words, learner.network.folded()).probabilities(texts).argmax(1)
    theirs = [run(texts) for run in peers.values()]
    print(f"The convolutions agree on: {min((ours == other).mean() for other in theirs):.1%}\n")
    report("Text to label", len(texts), race({n: partial(r, texts) for n, r in runners.items()}))

    some = examples[:TRAINING_ROWS]
    ids = [stock.encode(example.text)[: settings.max_tokens] for example in some]
    plain = Trainer(learner, some, [], settings)
    hardening = Trainer(learner, some, [], settings, learner.adversary(examples))
    targets = plain.aims.argmax(1)
    epochs = {
        "rpdmw": partial(plain.run_epoch, 0),
        "rpdmw, also making and learning a variant a row": partial(hardening.run_epoch, 0),
        "PyTorch, padded": stock_epoch(stock.train(), ids, targets, False),
        "PyTorch, length-sorted, bfloat16": stock_epoch(stock, ids, targets, True),
    }
    report("Training", len(some), race(epochs))


if __name__ == "__main__":
    main()
