"""Makes variants: draws the words and their edits, then writes each variant around them."""

from functools import partial
from itertools import accumulate

from rpdmw._fast.threads import map_shards

cimport cython
from cpython.ref cimport PyObject
from libc.stdint cimport int32_t, uint8_t, uint32_t, uint64_t
from libcpp.algorithm cimport sort
from libcpp.string cimport string
from libcpp.vector cimport vector

from rpdmw._fast.edits cimport Edit, Memo
from rpdmw._fast.lexicon cimport find_lowered
from rpdmw._fast.phrases cimport Phrases
from rpdmw._fast.stream cimport (
    Secret, branch, content_key, draw, draw_below, draw_fraction, draw_weighted, read_secret,
)
from rpdmw._fast.text cimport (
    Span, Texts, View, Writer, append, as_texts, char_at, is_space, part, previous, to_str,
    view_of, width,
)
from rpdmw._fast.wordmap cimport WordMap
from rpdmw._fast.words cimport CharacterSpans, find_words, remove_protected

include "site.pxi"


cdef struct Change:
    Span word
    Span replacement  # in Plan.replacements; empty to drop the word, and start -1 to keep it
    uint64_t stream
    Py_ssize_t edit


cdef struct Variant:
    View text
    size_t words
    size_t changes_end


@cython.final
cdef class Plan:
    """The changes of every variant in one shard."""

    cdef Editor editor
    cdef Texts texts
    cdef Memo memo
    cdef vector[Change] changes
    cdef vector[Variant] variants
    cdef string replacements
    cdef vector[uint8_t] taken
    cdef vector[uint32_t] chosen

    def __cinit__(self, Editor editor not None, Texts texts not None):
        self.editor, self.texts, self.memo = editor, texts, Memo()

    cdef inline int edit(self, View text, Span word, uint64_t* stream) except -1 nogil:
        cdef Py_ssize_t start = self.replacements.size()
        cdef Py_ssize_t i = draw_weighted(
            stream, self.editor.running_totals.data(), self.editor.running_totals.size()
        )
        if self.editor.in_python[i]:
            self.changes.push_back(Change(word, Span(-1, -1), draw(stream), i))
        elif (<Edit>self.editor.edit_of[i]).rewrite(
            part(text, word.start, word.end), stream, self.memo, self.replacements
        ) and self.is_allowed(start):
            self.changes.push_back(Change(word, Span(start, self.replacements.size()), 0, i))
        return 0

    cdef inline bint is_allowed(self, Py_ssize_t start) except -1 nogil:
        cdef View new = part(view_of(self.replacements), start, self.replacements.size())
        return find_lowered(self.editor.never, new) < 0

    cdef int add_phrases(self, View text, vector[Span]& words) except -1 nogil:
        """Put each phrase in the place of the words that it overlaps."""
        cdef vector[Span] phrases, merged
        cdef vector[int32_t] numbers
        cdef size_t at = 0
        self.editor.phrases.find_whole(text, True, phrases, numbers)
        for phrase in phrases:
            while at < words.size() and words[at].start < phrase.end:
                if words[at].end <= phrase.start:
                    merged.push_back(words[at])
                at += 1
            merged.push_back(phrase)
        merged.insert(merged.end(), words.begin() + at, words.end())
        words.swap(merged)
        return 0

    cdef int edit_some(
        self, View text, vector[Span]& words, size_t k, uint64_t stream
    ) except -1 nogil:
        """Edit `k` different words, chosen by Floyd's algorithm."""
        cdef size_t i, pick, count = words.size()
        if self.taken.size() < count:
            self.taken.resize(count)
        self.chosen.clear()
        for i in range(count - min(k, count), count):
            pick = draw_below(&stream, i + 1)
            pick = i if self.taken[pick] else pick
            self.taken[pick] = True
            self.chosen.push_back(pick)
        sort(self.chosen.begin(), self.chosen.end())
        for pick in self.chosen:
            self.taken[pick] = False
            self.edit(text, words[pick], &stream)
        return 0

    cdef int edit_by_word(
        self, View text, vector[Span]& words, double rate, Secret secret, size_t replicate
    ) except -1 nogil:
        """Edit each word with probability `rate`, by draws that no other word affects."""
        cdef uint64_t stream
        for word in words:
            stream = branch(content_key(secret, part(text, word.start, word.end), True), replicate)
            if draw_fraction(&stream) < rate:
                self.edit(text, word, &stream)
        return 0

    cdef int call_python(self, Py_ssize_t edit, function) except -1:
        cdef vector[size_t] waiting
        cdef size_t i, first = 0
        cdef Py_ssize_t start, end
        cdef Site site
        cdef Variant variant
        sites = []
        for variant in self.variants:
            for i in range(first, variant.changes_end):
                if self.changes[i].edit == edit:
                    site = Site.__new__(Site)
                    site.owner, site.whole = self.texts, variant.text
                    site.span, site.stream = self.changes[i].word, self.changes[i].stream
                    sites.append(site)
                    waiting.push_back(i)
            first = variant.changes_end
        if sites:
            for i, answer in enumerate(function(sites)):
                if answer is not None:
                    start = self.replacements.size()
                    self.replacements.append(<string>answer.encode("utf-8", "surrogatepass"))
                    if self.is_allowed(start):
                        end = self.replacements.size()
                        self.changes[waiting.at(i)].replacement = Span(start, end)
        return 0

    cdef int write(self, Writer writer) except -1 nogil:
        cdef size_t i, dropped, first = 0, size = self.replacements.size()
        cdef Py_ssize_t done
        cdef Variant variant
        cdef Change* change
        for variant in self.variants:
            size += variant.text.size
        writer.data.reserve(size)
        for variant in self.variants:
            done, dropped = 0, 0
            for i in range(first, variant.changes_end):
                change = &self.changes[i]
                if change.replacement.start < 0:
                    continue
                append(writer.data, part(variant.text, done, change.word.start))
                done = change.word.start
                if change.replacement.end > change.replacement.start:
                    append(writer.data, part(
                        view_of(self.replacements), change.replacement.start, change.replacement.end
                    ))
                    done = change.word.end
                elif dropped + 1 < variant.words:
                    done = drop_word(writer, variant.text, change.word)
                    dropped += done > change.word.start
            append(writer.data, part(variant.text, done, variant.text.size))
            writer.ends.push_back(writer.data.size())
            first = variant.changes_end
        return 0


cdef inline Py_ssize_t drop_word(Writer writer, View text, Span word) noexcept nogil:
    """Leave out a word with one plain space, and return where to go on reading.

    The word stays if dropping it would leave other white space in front of punctuation.
    """
    cdef View written = part(
        view_of(writer.data), writer.ends.back() if writer.ends.size() else 0, writer.data.size()
    )
    cdef Py_ssize_t last = previous(written, written.size)
    cdef Py_UCS4 before = char_at(written, last), after = char_at(text, word.end)
    cdef bint gap_before = before == " " or is_space(before)
    if after == " " and (gap_before or last < 0 or before in "([\"“'‘>"):
        return word.end + 1
    if before == " " and not is_space(char_at(written, previous(written, last))):
        writer.data.pop_back()
        return word.end
    return word.start if gap_before and word.end < text.size and not is_space(after) else word.end


@cython.final
cdef class Request:
    cdef vector[uint64_t] keys
    cdef vector[CharacterSpans] protected
    cdef size_t k, replicates
    cdef double rate
    cdef Secret secret
    cdef bint by_word


@cython.final
cdef class Editor:
    cdef tuple edits
    cdef vector[PyObject*] edit_of
    cdef vector[uint8_t] in_python
    cdef vector[double] running_totals
    cdef WordMap never
    cdef Phrases phrases

    def __cinit__(self, edits, weights, never=(), phrases=()):
        """An edit is an `Edit`, or a function that is called once a batch with all its sites.

        No edit puts in a word of `never`. Each of `phrases` is drawn as one word.
        """
        self.never, self.phrases = WordMap(never, True), Phrases(phrases)
        self.edits, self.running_totals = tuple(edits), list(accumulate(weights))
        if not self.edits or len(self.edits) != len(self.running_totals):
            raise ValueError("one weight an edit is needed")
        for edit in self.edits:
            self.edit_of.push_back(<PyObject*>edit)
            self.in_python.push_back(not isinstance(edit, Edit))

    def by_key(self, texts, keys, size_t k, size_t replicates, protected=()):
        """`replicates` variants of each text in a row, with `k` edits drawn from its key."""
        cdef Texts batch = as_texts(texts)
        cdef Request request = Request()
        request.keys, request.k = keys, k
        if request.keys.size() != batch.views.size():
            raise ValueError("one key a text is needed")
        return self.run(request, batch, replicates, protected)

    def by_word(self, texts, bytes secret not None, double rate, size_t replicates, protected=()):
        """The same, but each word is edited with probability `rate`, keyed by that word alone."""
        cdef Request request = Request()
        request.secret, request.rate, request.by_word = read_secret(secret), rate, True
        return self.run(request, as_texts(texts), replicates, protected)

    cdef run(self, Request request, Texts texts, size_t replicates, protected):
        request.replicates, request.protected = replicates, protected
        if any(self.in_python):  # one shard, so that a plugin is called once
            return self._run_shard(request, 0, texts)
        return Texts.join(map_shards(partial(self._run_shard, request), texts, replicates))

    def _run_shard(self, Request request not None, size_t first, Texts texts not None):
        cdef Plan plan = Plan(self, texts)
        cdef Writer writer = Writer()
        cdef vector[Span] words
        cdef size_t i, replicate, count
        cdef View text
        with nogil:
            plan.variants.reserve(texts.views.size() * request.replicates)
            for i in range(texts.views.size()):
                text = texts.views[i]
                find_words(text, words, True)
                if self.phrases.numbers.size():
                    plan.add_phrases(text, words)
                count = words.size()
                if first + i < request.protected.size():
                    remove_protected(text, words, request.protected[first + i])
                for replicate in range(request.replicates):
                    if request.by_word:
                        plan.edit_by_word(text, words, request.rate, request.secret, replicate)
                    else:
                        plan.edit_some(
                            text, words, request.k, branch(request.keys.at(first + i), replicate)
                        )
                    plan.variants.push_back(Variant(text, count, plan.changes.size()))
        for i in range(self.in_python.size()):
            if self.in_python[i]:
                plan.call_python(i, self.edits[i])
        with nogil:
            plan.write(writer)
        return writer.finish()


def stream_keys(bytes secret not None, texts, counts):
    """`counts[i]` independent keys for text i, which depend on the secret and that text alone."""
    cdef Secret key = read_secret(secret)
    cdef Texts batch = as_texts(texts)
    cdef vector[size_t] wanted = counts
    cdef vector[uint64_t] keys
    cdef uint64_t root
    cdef size_t i, j
    if wanted.size() != batch.views.size():
        raise ValueError("one count a text is needed")
    with nogil:
        for i in range(wanted.size()):
            root = content_key(key, batch.views[i], False)
            for j in range(wanted[i]):
                keys.push_back(branch(root, j))
    return keys
