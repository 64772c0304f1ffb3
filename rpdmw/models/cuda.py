"""Runs a fused graph on a GPU."""

import itertools
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from onnxruntime import InferenceSession, OrtValue, RunOptions

from rpdmw.batches import batched
from rpdmw.cancellation import check_cancelled
from rpdmw.models import gpu
from rpdmw.models.runners import pack
from rpdmw.models.session import cuda_session
from rpdmw.models.tokenizer import Ids
from rpdmw.models.transformer import Logits

LAUNCH_TOKENS = 32_768
# Attention sizes its workspace by texts x longest text, so that is capped too.
LAUNCH_AREA = 4 * LAUNCH_TOKENS
# Where no fused kernel fits, as in fp32, it also holds texts x longest x longest scores a head.
LAUNCH_SCORES = {"fp16": 1 << 23, "fp32": 1 << 22}
# Small calls are bound by kernel launches, so each of these shapes is captured once and replayed.
BUCKET_TOKENS = (32, 64, 128, 256, 512, 1024, 2048)
BUCKET_TEXTS = (2, 8, 32)
BUCKET_LONGEST = 512
UNCAPTURED = -1

Feed = dict[str, Ids]


def open_runner(
    graph: Path, device: str, labels: int, precision: str, replays: bool = True
) -> "CudaRunner | None":
    """Captures now, so that no later CUDA call of the program can meet a capture in progress."""
    if not (session := cuda_session(graph, device, capture=replays)):
        return None
    runner = CudaRunner(session, "cuda", gpu.cuda_index(device), labels, precision, replays=replays)
    try:
        runner.capture_all()
        return runner
    except Exception:  # such as by another library's thread; the session is then of no more use
        del runner, session
    return open_runner(graph, device, labels, precision, replays=False)


class CudaRunner:
    def __init__(
        self,
        session: InferenceSession,
        device_type: str,
        device_index: int,
        labels: int,
        precision: str = "fp16",
        *,
        replays: bool = True,
    ) -> None:
        self._labels = labels
        self._session = session
        self._place = (device_type, device_index)
        self._scores = LAUNCH_SCORES[precision]
        self._shapes = list(bucket_shapes(self._scores)) if replays else []
        self._replays: dict[tuple[int, int], Replay] = {}

    def __call__(self, windows: list[Ids]) -> Logits:
        if (shape := bucket(windows)) and shape in self._shapes:
            return gpu.submit(self._replay, filled_feed(windows, *shape)).result()[: len(windows)]
        order = sorted(range(len(windows)), key=lambda position: len(windows[position]))
        pending = []
        for part in launches([windows[position] for position in order], self._scores):
            # Each launch is packed here while the one before it runs.
            pending.append(
                gpu.submit(self._session.run, None, feed(part), _run_options(UNCAPTURED))
            )
            if len(pending) > 1:
                pending[-2].result()
            check_cancelled()
        return np.concatenate([launch.result()[0] for launch in pending])[np.argsort(order)]

    def capture_all(self) -> None:
        """ONNX Runtime repeats a shape's first run until it has captured it."""
        for shape in self._shapes:
            gpu.submit(self._replay, filled_feed([], *shape)).result()

    def _replay(self, inputs: Feed) -> Logits:
        shape = (len(inputs["ids"]), len(inputs["firsts"]))
        if shape not in self._replays:
            self._replays[shape] = Replay(
                self._session, inputs, self._place, self._labels, len(self._replays) + 1
            )
        return self._replays[shape](inputs)


class Replay:
    """One captured shape, with the buffers on the device that it reads and writes."""

    def __init__(
        self,
        session: InferenceSession,
        example: Feed,
        place: tuple[str, int],
        labels: int,
        graph_id: int,
    ) -> None:
        self._session = session
        self._options = _run_options(graph_id)
        self._binding = session.io_binding()
        self._inputs = {
            name: OrtValue.ortvalue_from_numpy(example[name], *place) for name in example
        }
        for name, value in self._inputs.items():
            self._binding.bind_ortvalue_input(name, value)
        shape = (len(example["firsts"]), labels)
        self._logits = OrtValue.ortvalue_from_shape_and_type(shape, np.float32, *place)
        self._binding.bind_ortvalue_output("logits", self._logits)

    def __call__(self, inputs: Feed) -> Logits:
        for name, value in self._inputs.items():
            value.update_inplace(inputs[name])
        self._session.run_with_iobinding(self._binding, self._options)
        return self._logits.numpy().copy()


def launches(windows: list[Ids], scores: int) -> list[list[Ids]]:
    """Runs of `windows`, which are sorted by length, each small enough for one launch."""
    result: list[list[Ids]] = []
    for part in batched(windows, size=LAUNCH_TOKENS):
        most = max(1, min(LAUNCH_AREA // len(part[-1]), scores // len(part[-1]) ** 2))
        result += batched(part, count=most)
    return result


def bucket_shapes(scores: int) -> Iterator[tuple[int, int]]:
    """The counts of tokens and of texts that fillers can make, within a cap on the scores."""
    for texts, tokens in itertools.product(BUCKET_TEXTS, BUCKET_TOKENS):
        longest = min(tokens, BUCKET_LONGEST)
        if tokens <= texts * longest and texts * longest**2 <= scores:
            yield tokens, texts


def bucket(windows: list[Ids]) -> tuple[int, int] | None:
    """The smallest captured count of tokens and of texts that `windows` and fillers can make."""
    used = sum(map(len, windows))
    if max(map(len, windows)) > BUCKET_LONGEST:
        return None
    for texts in BUCKET_TEXTS:
        fillers = texts - len(windows)
        for tokens in BUCKET_TOKENS:
            if 0 < fillers <= tokens - used <= fillers * BUCKET_LONGEST:
                return tokens, texts
    return None


def filled_feed(windows: list[Ids], tokens: int, texts: int) -> Feed:
    """Filler texts bring the inputs to a bucket's shape. Attention keeps them from real ones."""
    spare = np.zeros(tokens - sum(map(len, windows)), np.int32)
    inputs = feed(
        windows + np.array_split(spare, texts - len(windows)), min(tokens, BUCKET_LONGEST)
    )
    inputs["positions"][tokens - len(spare) :] = 0  # a filler may be longer than the model allows
    return inputs


def feed(windows: list[Ids], longest: int | None = None) -> Feed:
    """The inputs of PackedAttention, which lists the real cells of a padded grid, then the rest."""
    inputs = pack(windows)
    lengths = np.diff(inputs["bounds"])
    is_padding = np.arange(longest or lengths.max()) >= lengths[:, None]
    offsets = np.argsort(is_padding, axis=None, kind="stable").astype(np.int32)
    return inputs | {
        "firsts": inputs["bounds"][:-1],
        "token_offsets": offsets.reshape(is_padding.shape),
    }


def _run_options(graph_id: int) -> RunOptions:
    options = RunOptions()
    options.add_run_config_entry("gpu_graph_id", str(graph_id))
    return options
