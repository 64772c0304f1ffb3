"""Reads a checkpoint's tokenizer so that it gives the ids of transformers, without needing it.

For these families, transformers takes only the vocabulary from tokenizer.json. The rest follows
from the tokenizer's class and from tokenizer_config.json, whatever the other file says.
"""

import base64
import importlib
import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from tokenizers import AddedToken, Regex, Tokenizer, decoders, models, normalizers, processors
from tokenizers import pre_tokenizers as splitters

from rpdmw.errors import Error, import_extra
from rpdmw.models.export.checkpoint import read_settings
from rpdmw.models.huggingface import backend_tokenizer

Settings = dict[str, Any]

_BRACKETED = {"cls": "[CLS]", "sep": "[SEP]", "pad": "[PAD]", "unk": "[UNK]", "mask": "[MASK]"}
_ANGLED = {"cls": "<s>", "sep": "</s>", "pad": "<pad>", "unk": "<unk>", "mask": "<mask>"}


def read_tokenizer(folder: Path, config: Mapping[str, Any], settings: Settings) -> Tokenizer:
    """`config` holds config.json, and `settings` tokenizer_config.json."""
    named = settings.get("tokenizer_class") or config.get("tokenizer_class")
    family = (named or config["model_type"]).lower().replace("-", "")
    family = family.removesuffix("fast").removesuffix("tokenizer")
    whole = folder / "tokenizer.json"
    if not (whole.exists() or any(folder.glob("vocab.*")) or any(folder.glob("*.model"))):
        raise Error(f"{folder} has no tokenizer. Save it there with tokenizer.save_pretrained.")
    if family not in _FAMILIES and not whole.exists():
        auto = import_extra("transformers", "train").AutoTokenizer
        try:
            loaded = auto.from_pretrained(folder, trust_remote_code=False)
        except Exception as error:  # each class has its own
            raise Error(f"transformers cannot load the {named} in {folder}: {error}") from error
        return backend_tokenizer(loaded)
    try:
        stored = Tokenizer.from_file(str(whole)) if whole.exists() else None
        if stored and family not in _FAMILIES:
            return stored
        build, usual = _FAMILIES[family]
        tokens = read_settings(folder / "special_tokens_map.json") | settings
        special = {role: _content(tokens.get(f"{role}_token") or usual[role]) for role in usual}
        tokenizer = build(folder, stored, settings, special)
        if stored is None:
            _add_tokens(tokenizer, folder, settings, special)
        return tokenizer
    except Exception as error:  # tokenizers raises plain Exception
        raise Error(f"The tokenizer in {folder} is damaged: {error}") from error


def _content(token: str | Settings) -> str:
    return token if isinstance(token, str) else token["content"]


def _add_tokens(tokenizer: Any, folder: Path, settings: Settings, special: Settings) -> None:
    """The tokens that a plain vocabulary does not mark, and those around each text."""
    listed = read_settings(folder / "added_tokens.json")
    added = {at: {"content": token} for token, at in listed.items()}
    added |= {int(at): token for at, token in settings.get("added_tokens_decoder", {}).items()}
    for at, token in sorted(added.items()):
        tokenizer.add_tokens([AddedToken(**token)])
        if tokenizer.token_to_id(token["content"]) != at:
            raise ValueError(f"the added token {token['content']!r} cannot have the id {at}")
    marked = {token["content"] for token in added.values()}
    tokenizer.add_special_tokens([token for token in special.values() if token not in marked])
    ends = ((special[role], tokenizer.token_to_id(special[role])) for role in ("sep", "cls"))
    tokenizer.post_processor = processors.BertProcessing(*ends)


def _bert(folder: Path, stored: Any, settings: Settings, special: Settings) -> Tokenizer:
    tokenizer = stored or Tokenizer(
        models.WordPiece.from_file(str(folder / "vocab.txt"), unk_token=special["unk"])
    )
    tokenizer.normalizer = normalizers.BertNormalizer(
        handle_chinese_chars=settings.get("tokenize_chinese_chars", True),
        strip_accents=settings.get("strip_accents"),
        lowercase=settings.get("do_lower_case", True),
    )
    tokenizer.pre_tokenizer = splitters.BertPreTokenizer()
    tokenizer.decoder = decoders.WordPiece()
    return tokenizer


def _roberta(folder: Path, stored: Any, settings: Settings, special: Settings) -> Tokenizer:
    lists = (str(folder / name) for name in ("vocab.json", "merges.txt"))
    tokenizer = stored or Tokenizer(models.BPE.from_file(*lists))
    tokenizer.pre_tokenizer = splitters.ByteLevel(settings.get("add_prefix_space", False))
    tokenizer.decoder = decoders.ByteLevel()
    return tokenizer


def _xlm_roberta(folder: Path, stored: Any, settings: Settings, special: Settings) -> Tokenizer:
    if stored:
        tokenizer, table = stored, _character_table(stored)
    else:
        pieces, _, table = _sentencepiece(folder)
        # fairseq, which trained these models, numbers the special tokens in its own way.
        first = [(special[role], 0.0) for role in ("cls", "pad", "sep", "unk")]
        tokenizer = Tokenizer(models.Unigram([*first, *pieces[3:], (special["mask"], 0.0)], 3))
    tokenizer.normalizer = normalizers.Sequence([normalizers.Precompiled(table)] if table else [])
    scheme = "always" if settings.get("add_prefix_space", True) else "never"
    return _with_word_marks(tokenizer, [splitters.WhitespaceSplit()], scheme)


def _deberta(folder: Path, stored: Any, settings: Settings, special: Settings) -> Tokenizer:
    if stored:
        tokenizer, table = stored, _character_table(stored)
    else:
        pieces, unknown, table = _sentencepiece(folder)
        tokenizer = Tokenizer(models.Unigram(pieces, unknown))
    steps: list[Any] = [normalizers.Lowercase()] if settings.get("do_lower_case") else []
    trim = normalizers.Strip(left=False)
    if table:
        steps += [normalizers.Precompiled(table), trim, normalizers.Replace(Regex(" {2,}"), " ")]
    else:
        steps += [normalizers.Replace(Regex(r"\s{2,}|[\n\r\t]"), " "), normalizers.NFC(), trim]
    tokenizer.normalizer = normalizers.Sequence(steps)
    splits = [splitters.Punctuation()] if settings.get("split_by_punct") else []
    scheme = "always" if settings.get("add_prefix_space", True) else "first"
    return _with_word_marks(tokenizer, splits, scheme)


def _with_word_marks(tokenizer: Tokenizer, splits: list[Any], scheme: str) -> Tokenizer:
    marks = splitters.Metaspace(prepend_scheme=scheme)
    tokenizer.pre_tokenizer = splitters.Sequence([*splits, marks])
    tokenizer.decoder = decoders.Metaspace(prepend_scheme=scheme)
    return tokenizer


def _character_table(tokenizer: Tokenizer) -> bytes:
    """SentencePiece's rules for normalising characters, if tokenizer.json holds them."""
    normalizer = json.loads(tokenizer.normalizer.__getstate__()) if tokenizer.normalizer else {}
    tables = (
        step.get("precompiled_charsmap") for step in normalizer.get("normalizers", [normalizer])
    )
    return base64.b64decode(next(filter(None, tables), ""))


def _sentencepiece(folder: Path) -> tuple[list[tuple[str, float]], int, bytes]:
    """The pieces with their scores, the unknown piece's id, and the character table."""
    proto = importlib.import_module("sentencepiece.sentencepiece_model_pb2")
    model = proto.ModelProto.FromString(min(folder.glob("*.model")).read_bytes())
    pieces = [(piece.piece, piece.score) for piece in model.pieces]
    return pieces, model.trainer_spec.unk_id, model.normalizer_spec.precompiled_charsmap


_FAMILIES: dict[str, tuple[Callable[[Path, Any, Settings, Settings], Tokenizer], Settings]] = {
    "bert": (_bert, _BRACKETED),
    "distilbert": (_bert, _BRACKETED),
    "electra": (_bert, _BRACKETED),
    "roberta": (_roberta, _ANGLED),
    "xlmroberta": (_xlm_roberta, _ANGLED),
    "debertav2": (_deberta, _BRACKETED),
}
