"""Reads disguised text. Its parts, in decoding/, make one module so that their calls are direct."""

import pathlib
import unicodedata
from functools import partial

from rpdmw._fast.threads import map_shards

cimport cython
from libc.math cimport log10, log10f, pow
from libc.stdint cimport int32_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcmp
from libcpp.algorithm cimport stable_sort
from libcpp.string cimport string
from libcpp.unordered_map cimport unordered_map
from libcpp.vector cimport vector

from rpdmw._fast.bits cimport mix
from rpdmw._fast.lexicon cimport (
    GIVEN, MISSPELT, MODELLED, NAME, RUDE, SLUR, STANDARD, Lexicon, Use, WordPairs
)
from rpdmw._fast.slips cimport is_vowel
from rpdmw._fast.spelling cimport Candidate, Speller
from rpdmw._fast.text cimport (
    Cursor, Span, Texts, View, append, append_char, as_texts, byte_at, char_at, characters_before,
    count_chars, is_ascii_digit, is_ascii_letter, is_upper, part, previous, to_lower, to_str,
    to_upper, view_of, width,
)
from rpdmw._fast.wordmap cimport WordMap
from rpdmw._fast.words cimport next_chunk

# What is known of a language.
include "decoding/glyphs.pxi"
include "decoding/trie.pxi"
include "decoding/novelty.pxi"
include "decoding/knowledge.pxi"
# Which parts of a text are suspect, and their odds as written.
include "decoding/addresses.pxi"
include "decoding/chunks.pxi"
include "decoding/surroundings.pxi"
include "decoding/window.pxi"
# What else they may say, and which reading wins.
include "decoding/edges.pxi"
include "decoding/guesses.pxi"
include "decoding/walk.pxi"
include "decoding/lattice.pxi"


cdef tuple as_tuple(Found& found):
    text = to_str(view_of(found.text))
    return found.row, found.stretch.start, found.stretch.end, text, found.cost, found.tricks


def _read_shard(Knowledge knows, bint lists_doubts, size_t first, Texts texts not None):
    cdef Lattice lattice = Lattice(knows, lists_doubts)
    cdef size_t i
    with nogil:
        for i in range(texts.views.size()):
            lattice.read(texts.views[i], first + i)
    return [as_tuple(one) for one in lattice.taken], [as_tuple(one) for one in lattice.doubts]


def decode(Knowledge knows not None, texts, bint lists_doubts=False):
    """The readings to take, and with `lists_doubts` all that came near being taken.

    Each is (row, start, end, reading, cost, tricks), and both lists are in the order of the text.
    An empty reading of an empty span tells that its text has a word that may be reversed.
    """
    taken, doubts = zip(*map_shards(partial(_read_shard, knows, lists_doubts), as_texts(texts)))
    return sum(taken, []), sum(doubts, [])


def foreign(Knowledge knows not None, texts):
    """For each text, the spans that seem to be in another language."""
    cdef Texts batch = as_texts(texts)
    cdef Chunks chunks = Chunks(knows)
    cdef Surroundings surroundings = Surroundings(chunks)
    cdef Evidence around
    cdef Cursor cursor
    cdef size_t at
    result = []
    for text in batch.views:
        chunks.scan(text)
        surroundings.weighed.clear()
        spans, cursor, last = [], Cursor(text, 0, 0), 0
        for at in range(chunks.chunks.size()):
            surroundings.around(at, at, &around)
            if around.foreign + surroundings.weigh(at).foreign > 2:
                start = characters_before(&cursor, chunks.chunks[at].whole.start)
                end = characters_before(&cursor, chunks.chunks[at].whole.end)
                spans.append((spans.pop()[0] if spans and last + 1 == at else start, end))
                last = at
        result.append(spans)
    return result
