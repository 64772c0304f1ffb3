from itertools import pairwise

import pytest
from huggingface_hub import hf_hub_download
from hypothesis import given, settings
from hypothesis import strategies as st
from tokenizers import Tokenizer

from rpdmw._fast.wordpiece import WordPiece

FRAGMENTS = ["[SEP]", "[sep]", "[MASK", " ", "\x00", "\x0b", "é", "\u0301", "İ", "中", "##", "ing"]


@pytest.fixture(scope="module", params=["bert-base-uncased", "bert-base-cased"])
def tokenizer(request):
    return Tokenizer.from_file(hf_hub_download(f"google-bert/{request.param}", "tokenizer.json"))


@pytest.fixture(scope="module")
def encoder(tokenizer):
    return WordPiece(tokenizer)


def assert_same_ids(encoder, tokenizer, texts):
    ids, offsets = encoder.encode(texts)
    expected = tokenizer.encode_batch_fast(texts, add_special_tokens=False)
    assert [ids[a:b].tolist() for a, b in pairwise(offsets)] == [row.ids for row in expected]


@settings(max_examples=300)
@given(st.lists(st.lists(st.text() | st.sampled_from(FRAGMENTS)).map("".join), max_size=4))
def test_ids_equal_tokenizers_on_random_unicode(encoder, tokenizer, texts):
    assert_same_ids(encoder, tokenizer, texts)


def test_ids_equal_tokenizers_around_the_longest_word(encoder, tokenizer):
    assert_same_ids(encoder, tokenizer, ["a" * n for n in (0, 99, 100, 101, 10_000)])


@pytest.mark.parametrize("name", ["imdb/test", "tcga-reports/raw-ocr", "paper-attacks/textbugger"])
def test_ids_equal_tokenizers_on_real_text(encoder, tokenizer, shared_rows, name):
    assert_same_ids(encoder, tokenizer, [row["text"] for row in shared_rows(name)[:400]])


def test_a_lone_surrogate_is_left_out(encoder):
    assert encoder.encode(["go\ud800od"])[0].tolist() == encoder.encode(["good"])[0].tolist()


def test_other_tokenizers_are_not_claimed():
    roberta = Tokenizer.from_file(hf_hub_download("FacebookAI/roberta-base", "tokenizer.json"))
    assert not WordPiece.supports(roberta)
