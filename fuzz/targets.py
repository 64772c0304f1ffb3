"""Every entry of rpdmw/_fast, and the readers of our model files, driven by atheris."""

import base64
import contextlib
import pickle
import re
import sys
import tempfile
from pathlib import Path

import atheris
import numpy as np
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers

import rpdmw
from rpdmw._fast import (
    editor,
    edits,
    kernels,
    pooling,
    sentences,
    vocabulary,
    wordmap,
)
from rpdmw._fast.lexicon import Lexicon, WordPairs
from rpdmw._fast.phrases import Phrases
from rpdmw._fast.reader import Reader, Sources
from rpdmw._fast.spelling import Speller
from rpdmw._fast.text import Texts
from rpdmw._fast.wordpiece import WordPiece
from rpdmw._fast.words import word_places
from rpdmw.models.cnn import GRAPH, WORDS, Cnn
from rpdmw.models.cnn_graph import Weights
from rpdmw.models.folder import MANIFEST, write_manifest
from rpdmw.models.onnx_folder import FIRST_INT8, WEIGHTS
from rpdmw.perturb.changes import applied
from rpdmw.perturb.hidden import hidden_texts
from rpdmw.perturb.readings import CHANNEL, ESCAPING

Data = atheris.FuzzedDataProvider

# A byte from 128 up picks one of these, so that short inputs reach the rules.
PIECES = [
    *"<br />|</p>|<a href=|```|`|://|www.|\n\n|\r\n|. . .|...|1. |2) |• |a. |Mr. |U.S. ".split("|"),  # noqa: SIM905
    *"et al. | The | good | bad |god |film|n't|'s|’s|-|GOOD| g o o d |g00d|b.a.d|[SEP]".split("|"),  # noqa: SIM905
    *"éİßǅ\u0301\u200b\u202e\u2028\u00a0\u0085…。！“”中а😀\ud800\udc00\U0010ffff",
    "a" * 39,
    " \t ",
]
SECRET = bytes(16)
USAGE = Lexicon(" 400 0\nlol\n 500 1\ngod\n")
SPELLER = Speller(Lexicon("good 900\nbad 800\ngod 70\nfilm 60\nfine 50\nthe 9000\nété 9\n", 1e8))
SYNONYMS = edits.WordSwap("good\t2 fine\t1 not bad\nfine\t1 good\nété\t1 ß\t1 \n")
LETTERS = edits.CharacterSwap("o\t1 0\noo\t1 é\né\t1 \n")
PAIRS = WordPairs(SPELLER.lexicon, "good film 50\nthe god 5\n", 1e8)
DISGUISES = [
    *PIECES,
    *"ter|rible|idiot|stpd|elbirret|s t u |a.b.|ooo|**|||<|&#101;|%74|Ã©|<b>|</b>|don't".split("|"),  # noqa: SIM905
    *"ｇ𝐚ᵗǝɹ🇦🇺🇸оѕακı\u0336\u064b\u20e3\ufe0f\u202c\u2800’🔥",
]
REPAIRERS = (
    rpdmw.Repairer(),
    rpdmw.Repairer(bold=True),
    rpdmw.Repairer(bold=True, dictionary=["straße", "été", "a'b"], vocabulary=["ter", "中"]),
    rpdmw.Repairer(bold=True, protect=["good", "a"]),
    rpdmw.Repairer(["spelling", {"god": "good"}, "symbols"], bold=True),
)
FOLDER, SCRATCH = tempfile.TemporaryDirectory(), tempfile.TemporaryDirectory()
TRANSFORMER = Path(__file__).parents[1] / "tests/models/data/format-1"
FORGED = Path(SCRATCH.name, FIRST_INT8)


def bert_tokenizer() -> Tokenizer:
    pieces = ["[UNK]", "good", "go", "a", "e", "中", ".", "##od", "##a", "##e", "##0"]
    tokenizer = Tokenizer(models.WordPiece({piece: i for i, piece in enumerate(pieces)}))
    tokenizer.normalizer = normalizers.BertNormalizer()
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    tokenizer.add_special_tokens(["[SEP]"])
    return tokenizer


def cnn_files() -> dict[str, bytes]:
    shapes = {"table": (3, 6), "bias": (4,), "output": (2, 4), "output_bias": (2,)}
    arrays = {name: np.zeros(shape, np.float32) for name, shape in shapes.items()}
    weights = Weights(widths=np.array([1, 2], np.int32), **arrays)
    Cnn(["a", "b"], vocabulary.Vocabulary(["good", "bad"]), weights).save(Path(FOLDER.name))
    return {name: Path(FOLDER.name, name).read_bytes() for name in (GRAPH, WORDS, MANIFEST)}


TOKENIZER = bert_tokenizer()
ENCODER = WordPiece(TOKENIZER)
CNN_FILES = cnn_files()


def text(data: Data) -> str:
    raw = data.ConsumeBytes(data.ConsumeIntInRange(0, 200))
    return "".join(chr(byte) if byte < 128 else PIECES[byte % len(PIECES)] for byte in raw)


def texts(data: Data) -> list[str]:
    return [text(data) for _ in range(data.ConsumeIntInRange(0, 3))]


def spans(data: Data) -> list[list[tuple[int, int]]]:
    ends = data.ConsumeIntListInRange(4, -5, 300)
    return [[(ends[0], ends[1]), (ends[2], ends[3])]] * data.ConsumeIntInRange(0, 4)


def packing(data: Data) -> None:
    own = texts(data)
    batch = Texts(own)
    assert list(Texts.join(shard for _, shard in batch.shards(data.ConsumeInt(1)))) == own
    assert list(pickle.loads(pickle.dumps(batch[::-1]))) == own[::-1]
    assert sum(batch.sizes()) == batch.nbytes
    assert len(set(wordmap.number_distinct(batch))) == len(set(own))
    with contextlib.suppress(IndexError, OverflowError, ValueError):
        batch.take(data.ConsumeIntListInRange(2, -1, 3)).groups(data.ConsumeInt(1))


def splitting(data: Data) -> None:
    whole = text(data)
    assert "".join(sentences.split_sentences(whole)) == whole
    assert all(sentence in whole for sentence in sentences.trimmed_sentences([whole])[0])


def uncovering(data: Data) -> None:
    own = text(data)
    encoded = base64.b64encode(own.encode(errors="replace") + data.ConsumeBytes(20)).decode()
    assert hidden_texts([own, encoded, own + encoded, "Plain words."])[-1] == []


def finding(data: Data) -> None:
    skip, own = data.ConsumeBool(), texts(data)
    for lexicon in (None, SPELLER.lexicon):
        places = word_places(own, skip, lexicon)
        assert all(0 <= start < end <= len(own[row]) for row, start, end in places)


def plugin(sites: list[editor.Site]) -> list[str | None]:
    return [site.choice([None, "", site.before, site.after, site.word * 2]) for site in sites]


def editing(data: Data) -> None:
    kinds = [
        edits.Drop(),
        edits.Spell(SPELLER, Lexicon(" 300 4\ngod\n")),
        SYNONYMS,
        LETTERS,
        plugin,
    ]
    engine = editor.Editor(kinds, data.ConsumeIntListInRange(5, 0, 3), ["fine"], texts(data))
    protected, k, own = spans(data), data.ConsumeIntInRange(0, 9), texts(data)
    keys = editor.stream_keys(SECRET, own, [1] * len(own))
    assert len(list(engine.by_key(own, keys, k, 2, protected))) == 2 * len(own)
    assert len(list(engine.by_word(own, SECRET, k / 9, 2, protected))) == 2 * len(own)
    assert list(engine.by_key(own, keys, 0, 1)) == own


def tables(data: Data) -> None:
    lines, own = text(data), texts(data)
    edits.cased_like(lines, "".join(own))
    for kind in (edits.WordSwap, edits.CharacterSwap):
        try:
            table = kind(lines)
        except ValueError:
            continue
        list(editor.Editor([table], [1]).by_word([lines, *own], SECRET, 1, 1))
        if isinstance(table, edits.WordSwap):
            with contextlib.suppress(ZeroDivisionError):
                table.options(lines.partition("\t")[0])


def spelling(data: Data) -> None:
    lines, own = text(data), texts(data)
    speller = Speller(Lexicon(lines, 1e3, dict.fromkeys(own, 2.0)))
    for word in (*own, *lines.split()[:5]):
        speller.lexicon.zipf(word[1:])
        speller.candidates(word, 2)
    list(editor.Editor([edits.Spell(speller, USAGE)], [1]).by_word(own, SECRET, 1, 1))
    reader = Reader(
        Sources(speller, USAGE, SYNONYMS, own, [], own, CHANNEL),
        WordPairs(speller.lexicon, lines, 1),
    )
    list(reader.likeliest([lines]))


def reading(data: Data) -> None:
    reader = Reader(
        Sources(SPELLER, USAGE, SYNONYMS, ["god"], ["bad"], ["fine"], CHANNEL | ESCAPING), PAIRS
    )
    protected, own = spans(data), texts(data)
    assert len(list(reader.likeliest(own, protected))) == len(own)
    for text, swaps in zip(own, reader.swaps(own, -9, protected), strict=True):
        assert all(0 <= start < end <= len(text) for _, start, end, _ in swaps)
    assert len(list(reader.sample(own, SECRET, range(1, 4), 1.0, protected))) == 3 * len(own)


def encoding(data: Data) -> None:
    whole = text(data)
    sound = whole.encode("utf-8", "replace").decode()
    ENCODER.encode([whole])
    assert ENCODER.encode([sound])[0].tolist() == TOKENIZER.encode(sound).ids
    words, ids, _ = vocabulary.all_words([whole])
    assert vocabulary.Vocabulary(words).encode([whole])[0].tolist() == ids.tolist()


def convolving(data: Data) -> None:
    table = np.ones((data.ConsumeIntInRange(0, 4), data.ConsumeIntInRange(0, 12)), np.float32)
    ids, offsets, widths = (
        np.array(data.ConsumeIntListInRange(data.ConsumeIntInRange(0, 6), -1, 6), kind)
        for kind in (np.int32, np.int64, np.int32)
    )
    with contextlib.suppress(ValueError):
        pooling.pool(table, ids, offsets, widths, data.ConsumeBool())


def transforming(data: Data) -> None:
    if not kernels.usable():
        return
    from rpdmw._fast.kernels.program import Embed, Pool, Program

    def floats(*shape: int) -> np.ndarray:
        return np.full(shape, data.PickValueInList([0, 1, -1e30, np.nan]), np.float32)

    isa = data.PickValueInList(kernels.usable())
    heads, longest = data.ConsumeIntListInRange(2, 0, 99)
    width, other = (data.PickValueInList([0, 24, 64, 64, 64, 192]) for _ in range(2))
    heads, size = heads % 5, width // max(heads % 5, 1)
    offsets = floats(heads, size, 2 * (longest + kernels.SPARE_OFFSETS))
    options = data.PickValueInList(
        [{}, {"turns": floats(longest, size)}, {"offset_keys": offsets, "offset_queries": offsets}]
    ) | {"heads": heads, "scale": 1, "reach": data.PickValueInList([None, -1, 0, 17])}
    arrays = kernels.in_panels(np.ones((2, 64, 192), np.int8))
    arrays |= {"steps": floats(192), "bias": floats(192), "centre": floats(64), "gain": floats(64)}
    bounds = np.cumsum([0, *data.ConsumeIntListInRange(2, -1, 70)], dtype=np.int32)
    with contextlib.suppress(ValueError):
        steps = [Embed(floats(2, 2 * width), None), Embed(floats(2, width), floats(longest, width))]
        if data.ConsumeBool():
            steps.append(Pool(steps[-1], data.ConsumeBool()))
        steps.append(kernels.step("Attention", isa)(steps[-1], steps[0], **options))
        steps.append(kernels.step("Norm", isa)(steps[-1], floats(other), floats(width), 1e-9))
        if width == kernels.BLOCK:
            steps.append(kernels.step("Linear", isa)(steps[-1], "gelu", None, None, **arrays))
        ids = np.ones(max(bounds[-1], 0), np.int32)
        Program(steps)(ids, bounds, data.ConsumeBool(), data.ConsumeIntInRange(0, 2))


def repairing(data: Data) -> None:
    repairer = REPAIRERS[data.ConsumeIntInRange(0, len(REPAIRERS) - 1)]
    raw = data.ConsumeBytes(200)
    whole = "".join(chr(byte) if byte < 128 else DISGUISES[byte % len(DISGUISES)] for byte in raw)
    whole *= 4200 // len(whole) if raw[:1] == b"*" else 1  # past the end of a window
    [repaired], [(again, doubts)] = repairer.repair([whole]), repairer.alternatives([whole], 3)
    assert repaired == again == applied(whole, repairer.changes(whole))
    assert repaired.count("\n") <= whole.count("\n")  # bold repair joins a column of letters
    assert repairer.bold or repaired.count("\n") == whole.count("\n")
    assert all(repaired[start:end] == readings[0][0] for start, end, readings in doubts)
    assert all(0 <= start < end <= len(whole) for start, end in repairer.foreign([whole])[0])


def matching(data: Data) -> None:
    phrases, own = Phrases(texts(data)), texts(data)
    for row, start, end, _ in phrases.whole(own, data.ConsumeBool()):
        assert 0 <= start < end <= len(own[row])
    for whole, covered in zip(own, phrases.covered(own), strict=True):
        assert all(0 <= start < end <= len(whole) for start, end in covered)


def opening(data: Data) -> None:
    """Damage one file of a model folder, and renew the checksums so that its reader sees it."""
    victim = data.PickValueInList(list(CNN_FILES))
    for name, content in CNN_FILES.items():
        changed = bytearray(content)
        for _ in range(data.ConsumeIntInRange(1, 4) if name == victim else 0):
            changed[data.ConsumeIntInRange(0, len(content) - 1)] = data.ConsumeUInt(1)
        Path(FOLDER.name, name).write_bytes(changed)
    if victim != MANIFEST:
        write_manifest(Path(FOLDER.name), "cnn", ["a", "b"], {})
    with contextlib.suppress(rpdmw.Error), np.errstate(all="ignore"):
        rpdmw.load_model(FOLDER.name).probabilities(["good and bad"])


def unpacking(data: Data) -> None:
    """Forge offsets and shapes in the index of int8 weights, which the kernels then rely on."""
    if not kernels.usable():
        return
    from rpdmw.models.format1 import read_first_index
    from rpdmw.models.int8 import Int8Runner

    parts = re.split(r"(?<=[ \[])(\d+)(?=[,\]}])", (TRANSFORMER / FIRST_INT8).read_text())
    for _ in range(data.ConsumeIntInRange(1, 4)):
        at = 1 + 2 * data.ConsumeIntInRange(0, len(parts) // 2 - 1)
        near = int(parts[at]) + data.ConsumeInt(1)
        parts[at] = str(data.PickValueInList([near, -1, 0, 1, 64, 128, 2**31, data.ConsumeInt(3)]))
    FORGED.write_text("".join(parts))
    with (
        contextlib.suppress(ValueError, TypeError, IndexError, OverflowError),
        np.errstate(all="ignore"),
    ):
        encoder = read_first_index(FORGED, TRANSFORMER / WEIGHTS)
        run = Int8Runner(encoder, 2, data.PickValueInList(kernels.usable()))
        run([np.arange(7, dtype=np.int32)] * 2)


TARGETS = (
    packing, splitting, finding, editing, tables, spelling, reading, encoding, convolving,
    transforming, repairing, matching, opening, unpacking, uncovering,
)  # fmt: skip


def run_one(raw: bytes) -> None:
    if raw:
        TARGETS[raw[0] % len(TARGETS)](Data(raw[1:]))


if __name__ == "__main__":
    atheris.Setup(sys.argv, run_one)
    atheris.Fuzz()
