"""WordPiece encoding to packed ids, equal to those of Hugging Face `tokenizers`.

ASCII words are encoded here. Each distinct other word goes to `tokenizers` once, whose Unicode
tables then decide, so the two cannot drift apart.
"""

import string as ascii_sets

import numpy as np
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers

from rpdmw._fast.threads import map_shards

cimport cython
from cpython.unicode cimport PyUnicode_DecodeUTF8
from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.string cimport memcmp, memcpy
from libcpp.vector cimport vector

from rpdmw._fast.text cimport Texts, View, as_texts, part
from rpdmw._fast.wordmap cimport WordMap

cdef enum:
    SPACE = 0
    PUNCTUATION = 1
    ALPHANUMERIC = 2
    OTHER = 6  # includes the bit of ALPHANUMERIC: both continue a word

cdef uint8_t KINDS[256]
for code in range(256):
    KINDS[code] = (
        SPACE if chr(code) in " \t\n\r"
        else PUNCTUATION if chr(code) in ascii_sets.punctuation
        else ALPHANUMERIC if code < 128 and chr(code).isalnum()
        else OTHER
    )


@cython.final
cdef class Pieces:
    """One side of the vocabulary: the pieces that start a word, or those that continue it."""

    cdef WordMap numbers
    cdef vector[int32_t] ids

    def __cinit__(self, dict vocabulary, bint lowercase):
        # Once the text is lowered, a piece with a capital can never match.
        kept = {
            piece: id_ for piece, id_ in vocabulary.items()
            if piece.isascii() and not (lowercase and piece != piece.lower())
        }
        self.numbers = WordMap(kept, lowercase)
        self.ids = list(kept.values())

    cdef inline int32_t find(self, View piece) noexcept nogil:
        cdef int32_t number = self.numbers.find(piece)
        return -1 if number < 0 else self.ids[number]


@cython.final
cdef class Shard:
    """One thread's output, and the words of several pieces that it has met."""

    cdef vector[int32_t] ids, seen_ids
    cdef vector[int64_t] ends, seen_starts
    cdef WordMap seen

    def __cinit__(self):
        self.seen = WordMap()
        self.seen_starts.push_back(0)


@cython.final
cdef class WordPiece:
    cdef object tokenizer
    cdef Pieces first, later
    cdef Texts added
    cdef vector[int32_t] added_ids
    cdef bint opens_added[256]
    cdef int32_t punctuation_ids[256]
    cdef int32_t unknown
    cdef Py_ssize_t longest_word

    @staticmethod
    def supports(tokenizer):
        """Whether this is a BERT tokenizer whose added tokens look like `[SEP]`."""
        return (
            isinstance(tokenizer.model, models.WordPiece)
            and isinstance(tokenizer.pre_tokenizer, pre_tokenizers.BertPreTokenizer)
            and isinstance(tokenizer.normalizer, normalizers.BertNormalizer)
            and not tokenizer.encode_special_tokens
            and all(
                token.content[0] in ascii_sets.punctuation
                and not (token.normalized or token.single_word)
                for token in tokenizer.get_added_tokens_decoder().values()
            )
        )

    def __cinit__(self, tokenizer):
        if not WordPiece.supports(tokenizer):
            raise ValueError("not a plain BERT WordPiece tokenizer")
        model, lowercase = tokenizer.model, tokenizer.normalizer.lowercase
        # Shares the vocabulary, but not the caller's padding and truncation.
        self.tokenizer = Tokenizer(model)
        self.tokenizer.normalizer = tokenizer.normalizer
        self.tokenizer.pre_tokenizer = tokenizer.pre_tokenizer
        vocabulary = tokenizer.get_vocab(with_added_tokens=False)
        prefix = model.continuing_subword_prefix
        self.first = Pieces(vocabulary, lowercase)
        self.later = Pieces(
            {p[len(prefix):]: id_ for p, id_ in vocabulary.items() if p.startswith(prefix)},
            lowercase,
        )
        self.unknown = vocabulary[model.unk_token]
        self.longest_word = model.max_input_chars_per_word
        for mark in ascii_sets.punctuation:
            self.punctuation_ids[ord(mark)] = vocabulary.get(mark, self.unknown)
        added = {t.content: id_ for id_, t in tokenizer.get_added_tokens_decoder().items()}
        longest_first = sorted(added, key=len, reverse=True)
        self.added = Texts(longest_first)
        self.added_ids = [added[content] for content in longest_first]
        for content in longest_first:
            self.opens_added[ord(content[0])] = True

    def encode(self, texts):
        """All ids in one array, and where each text's ids start. No special tokens are added."""
        cdef Texts batch = as_texts(texts)
        cdef Shard shard
        cdef int64_t end, written = 0
        cdef Py_ssize_t row = 0
        shards = map_shards(self._encode_shard, batch)
        ids = np.empty(sum([shard.ids.size() for shard in shards]), np.int32)
        offsets = np.zeros(batch.views.size() + 1, np.int64)
        cdef int32_t[::1] ids_out = ids
        cdef int64_t[::1] offsets_out = offsets
        for shard in shards:
            if shard.ids.size():
                memcpy(&ids_out[written], shard.ids.data(), shard.ids.size() * sizeof(int32_t))
            for end in shard.ends:
                row += 1
                offsets_out[row] = written + end
            written += shard.ids.size()
        return ids, offsets

    def _encode_shard(self, first, Texts texts not None):
        cdef Shard shard = Shard()
        cdef size_t i
        shard.ids.reserve(texts.nbytes // 3)
        with nogil:
            for i in range(texts.views.size()):
                self.encode_text(texts.views[i], shard)
                shard.ends.push_back(shard.ids.size())
        return shard

    cdef int encode_text(self, View text, Shard shard) except -1 nogil:
        cdef Py_ssize_t start, at = 0
        cdef uint8_t kinds
        cdef int32_t id_
        while at < text.size:
            kinds = KINDS[text.data[at]]
            if kinds == SPACE:
                at += 1
            elif kinds == PUNCTUATION:
                at += self.encode_punctuation(part(text, at, text.size), shard)
            else:
                start = at
                while at < text.size and KINDS[text.data[at]] & ALPHANUMERIC:
                    kinds |= KINDS[text.data[at]]
                    at += 1
                id_ = self.first.find(part(text, start, at))
                if id_ >= 0 and kinds == ALPHANUMERIC and at - start <= self.longest_word:
                    shard.ids.push_back(id_)
                else:
                    self.encode_once(part(text, start, at), kinds == ALPHANUMERIC, shard)
                at += at < text.size and text.data[at] == b" "
        return 0

    cdef inline Py_ssize_t encode_punctuation(self, View rest, Shard shard) except -1 nogil:
        """Encode the mark or the added token that starts `rest`, and return its size."""
        cdef size_t i
        cdef View token
        if self.opens_added[rest.data[0]]:
            for i in range(self.added_ids.size()):
                token = self.added.views[i]
                if token.size <= rest.size and memcmp(token.data, rest.data, token.size) == 0:
                    shard.ids.push_back(self.added_ids[i])
                    return token.size
        shard.ids.push_back(self.punctuation_ids[rest.data[0]])
        return 1

    cdef int encode_once(self, View word, bint plain, Shard shard) except -1 nogil:
        cdef size_t number = shard.seen.add(word)
        cdef int64_t i
        if number + 1 == shard.seen_starts.size():
            if plain:
                self.split_greedily(word, shard.seen_ids)
            else:
                with gil:
                    self.ask_tokenizers(word, shard.seen_ids)
            shard.seen_starts.push_back(shard.seen_ids.size())
        for i in range(shard.seen_starts[number], shard.seen_starts[number + 1]):
            shard.ids.push_back(shard.seen_ids[i])
        return 0

    cdef int split_greedily(self, View word, vector[int32_t]& ids) except -1 nogil:
        cdef size_t mark = ids.size()
        cdef Py_ssize_t start = 0, end = word.size if word.size <= self.longest_word else 0
        cdef int32_t id_
        while end > start:
            if start:
                id_ = self.later.find(part(word, start, end))
            else:
                id_ = self.first.find(part(word, start, end))
            if id_ < 0:
                end -= 1
            else:
                ids.push_back(id_)
                start, end = end, word.size
        if start < word.size:
            ids.resize(mark)
            ids.push_back(self.unknown)
        return 0

    cdef int ask_tokenizers(self, View word, vector[int32_t]& ids) except -1:
        # `tokenizers` refuses lone surrogates.
        text = PyUnicode_DecodeUTF8(<const char*>word.data, word.size, "replace")
        for id_ in self.tokenizer.encode(text, add_special_tokens=False).ids:
            ids.push_back(id_)
        return 0
