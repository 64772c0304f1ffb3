"""Reads a text back through an attacker's edits, as a noisy channel.

Each word may be what was written, a synonym put in place of another word, or a typo of one. A
reading's odds are its frequency, times its fit with both neighbours, times the chance of that edit.
All odds here are in powers of ten.
"""

from functools import partial

from rpdmw._fast.threads import map_shards

cimport cython
from libc.math cimport fmod, log10, pow
from libc.stdint cimport int32_t, uint8_t, uint64_t
from libcpp.string cimport string
from libcpp.vector cimport vector

from rpdmw._fast.edits cimport WordSwap, append_like
from rpdmw._fast.lexicon cimport MISSPELT, STANDARD, Lexicon, WordPairs, find_lowered
from rpdmw._fast.spelling cimport Candidate, Speller
from rpdmw._fast.stream cimport Secret, content_key, draw_fraction, read_secret
from rpdmw._fast.text cimport (
    Cursor, Span, Texts, View, Writer, append, as_texts, char_at, characters_before, is_alpha,
    is_upper, part, to_str, view_of, width,
)
from rpdmw._fast.wordmap cimport WordMap
from rpdmw._fast.words cimport CharacterSpans, find_words, remove_protected

include "sources.pxi"


cdef struct Doubt:
    Span word
    size_t first  # its readings in Odds; the word as written comes first
    size_t end
    size_t best
    double phase


@cython.final
cdef class Request:
    cdef vector[CharacterSpans] protected
    cdef Secret secret
    cdef size_t first_sample, samples
    cdef float suspicion


@cython.final
cdef class Odds:
    """The words of one text that have other readings, and those readings."""

    cdef vector[Span] words
    cdef vector[Doubt] doubts
    cdef vector[int32_t] numbers
    cdef vector[Source] readings  # with their odds in this context
    cdef vector[double] running_totals


cdef int split_at_hyphens(View text, vector[Span]& words) except -1 nogil:
    cdef vector[Span] parts
    cdef Py_ssize_t at, start
    for word in words:
        start = word.start
        for at in range(word.start, word.end + 1):
            if at == word.end or text.data[at] == b"-":
                parts.push_back(Span(start, at))
                start = at + 1
    words.swap(parts)
    return 0


cdef inline double spread(size_t sample) noexcept nogil:
    """0, 1/2, 1/4, 3/4, ...: however few samples are taken, they cover the odds evenly."""
    cdef double fraction = 0, step = 0.5
    while sample:
        fraction, step, sample = fraction + step * (sample & 1), step / 2, sample >> 1
    return fraction


@cython.final
cdef class Reader:
    cdef Sources sources
    cdef WordPairs pairs

    def __cinit__(self, Sources sources not None, WordPairs pairs not None):
        if sources.speller.lexicon is not pairs.lexicon:
            raise ValueError("the sources and the pairs must share a lexicon")
        self.sources, self.pairs = sources, pairs

    def likeliest(self, texts, protected=()):
        """Each text with every word in its likeliest reading."""
        return self.run(Request(), texts, protected)

    def sample(self, texts, bytes secret not None, range samples, float suspicion, protected=()):
        """Readings drawn by their odds, each word's keyed by that word and the secret alone.

        `suspicion` is taken off the odds of each word as written.
        """
        cdef Request request = Request()
        request.secret, request.suspicion = read_secret(secret), suspicion
        request.first_sample, request.samples = samples.start, len(samples)
        return self.run(request, texts, protected) if samples else Texts()

    def swaps(self, texts, float least, protected=()):
        """For each text, the other readings of its words that lead them by `least` or more.

        Each is its lead, the word's start and end, and the reading.
        """
        cdef Request request = Request()
        cdef Odds odds = Odds()
        cdef SourceMemo memo = SourceMemo()
        cdef Texts batch = as_texts(texts)
        cdef size_t row
        request.protected = protected
        found = []
        for row in range(batch.views.size()):
            with nogil:
                self.weigh(batch.views[row], row, request, memo, odds)
            found.append(self.list_swaps(batch.views[row], odds, least))
        return found

    cdef list list_swaps(self, View text, Odds odds, float least):
        cdef Cursor cursor = Cursor(text, 0, 0)
        cdef string reading
        cdef float lead
        cdef size_t i
        swaps = []
        for doubt in odds.doubts:
            written = part(text, doubt.word.start, doubt.word.end)
            for i in range(doubt.first + 1, doubt.end):
                source = odds.readings[i]
                lead = source.odds - odds.readings[doubt.first].odds
                if lead >= least:
                    reading.clear()
                    append_like(reading, self.pairs.lexicon.words.word(source.number), written)
                    start = characters_before(&cursor, doubt.word.start)
                    end = characters_before(&cursor, doubt.word.end)
                    swaps.append((lead, start, end, to_str(view_of(reading))))
        return swaps

    cdef run(self, Request request, texts, protected):
        request.protected = protected
        return Texts.join(map_shards(partial(self._run_shard, request), as_texts(texts), 20))

    def _run_shard(self, Request request not None, size_t first, Texts texts not None):
        cdef Writer writer = Writer()
        cdef Odds odds = Odds()
        cdef SourceMemo memo = SourceMemo()
        cdef size_t i, sample
        cdef View text
        with nogil:
            for i in range(texts.views.size()):
                text = texts.views[i]
                self.weigh(text, first + i, request, memo, odds)
                if request.samples == 0:
                    self.write(text, odds, -1, writer)
                for sample in range(request.first_sample, request.first_sample + request.samples):
                    self.write(text, odds, spread(sample), writer)
        return writer.finish()

    cdef int weigh(
        self, View text, size_t row, Request request, SourceMemo memo, Odds odds
    ) except -1 nogil:
        cdef size_t i, j, count
        cdef int32_t left, right
        cdef Span word, found
        cdef Source source
        cdef View written
        cdef Doubt doubt
        cdef double score, best, total
        cdef uint64_t stream
        find_words(text, odds.words, False)
        if row < request.protected.size():
            remove_protected(text, odds.words, request.protected[row])
        split_at_hyphens(text, odds.words)
        count = odds.words.size()
        odds.doubts.clear()
        odds.readings.clear()
        odds.running_totals.clear()
        odds.numbers.clear()
        for word in odds.words:
            written = part(text, word.start, word.end)
            odds.numbers.push_back(find_lowered(self.pairs.lexicon.words, written))
        for i in range(count):
            word = odds.words[i]
            written = part(text, word.start, word.end)
            if self.sources.find(written, odds.numbers[i], memo, &found) < 2:
                continue
            left = odds.numbers[i - 1] if i and odds.words[i - 1].end + 1 == word.start else -1
            right = -1
            if i + 1 < count and odds.words[i + 1].start == word.end + 1:
                right = odds.numbers[i + 1]
            doubt, best, total = Doubt(word, odds.readings.size(), 0, 0, 0), -1000, 0
            for j in range(<size_t>found.start, <size_t>found.end):
                source = memo.sources[j]
                score = (
                    source.odds
                    + self.pairs.affinity(left, source.number)
                    + self.pairs.affinity(source.number, right)
                )
                if score > best:
                    best, doubt.best = score, odds.readings.size()
                if request.samples:
                    total += pow(10, score - request.suspicion * (j == <size_t>found.start))
                odds.readings.push_back(Source(source.number, score))
                odds.running_totals.push_back(total)
            if request.samples:
                stream = content_key(request.secret, written, True)
                doubt.phase = draw_fraction(&stream)
            doubt.end = odds.readings.size()
            odds.doubts.push_back(doubt)
        return 0

    cdef int write(self, View text, Odds odds, double offset, Writer writer) except -1 nogil:
        """Write the sample at `offset`, or the likeliest reading if that is negative."""
        cdef Py_ssize_t done = 0
        cdef size_t chosen
        cdef double point
        for doubt in odds.doubts:
            chosen = doubt.best
            if offset >= 0:
                point = fmod(doubt.phase + offset, 1) * odds.running_totals[doubt.end - 1]
                chosen = doubt.first
                while chosen + 1 < doubt.end and odds.running_totals[chosen] <= point:
                    chosen += 1
            if chosen != doubt.first:
                append(writer.data, part(text, done, doubt.word.start))
                append_like(
                    writer.data,
                    self.pairs.lexicon.words.word(odds.readings[chosen].number),
                    part(text, doubt.word.start, doubt.word.end),
                )
                done = doubt.word.end
        append(writer.data, part(text, done, text.size))
        writer.ends.push_back(writer.data.size())
        return 0
