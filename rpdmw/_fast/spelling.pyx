"""Spelling correction by symmetric deletion (Garbe's SymSpell), ranked by how people slip.

Two words within n edits share a string that n deletions make from each one's first letters. The
index maps the hash of each such string to its words, in two flat arrays.
"""

cimport cython
from libc.stdint cimport uint64_t
from libc.string cimport memset
from libcpp.algorithm cimport sort
from libcpp.utility cimport pair

from rpdmw._fast.slips cimport IMPOSSIBLE, least_slip_cost, slip_cost
from rpdmw._fast.text cimport Texts, char_at, to_lower, to_str, width

cdef enum:
    PREFIX = 7
    MOST_KEYS = 29  # 1 + 7 + 21 ways to delete up to two of PREFIX letters
    LONGEST = 40
    LETTER_BITS = 26
    ZIPF_STEPS = 25  # to a unit, so that 0 to 10 fits a byte
    RECENT = 64


cdef struct Letters:
    uint32_t codes[LONGEST]
    int size


cdef inline bint read_letters(View word, Letters* letters) noexcept nogil:
    """Decode and lower a word; False if it is too long to correct."""
    cdef Py_ssize_t at = 0
    cdef uint32_t code
    letters.size = 0
    while at < word.size and letters.size < LONGEST:
        code = word.data[at]
        if code < 128:
            code += 32 * (code - 65u < 26u)
            at += 1
        else:
            code = to_lower(char_at(word, at))
            at += width(word.data[at])
        letters.codes[letters.size] = code
        letters.size += 1
    return at >= word.size


cdef inline uint32_t outline_of(const Letters* letters) noexcept nogil:
    cdef uint32_t outline = <uint32_t>letters.size << LETTER_BITS
    cdef int i
    for i in range(letters.size):
        outline |= 1u << letters.codes[i] % LETTER_BITS
    return outline


cdef inline int count_to_three(uint32_t letters) noexcept nogil:
    cdef uint32_t rest
    letters &= (1u << LETTER_BITS) - 1
    rest = letters & (letters - 1)
    return (letters != 0) + (rest != 0) + (rest & (rest - 1) != 0)


cdef inline float least_cost(uint32_t typed, uint32_t meant, int edits) noexcept nogil:
    """From two outlines: the least that `edits` slips from one word to the other can cost."""
    cdef int longer = <int>(typed >> LETTER_BITS) - <int>(meant >> LETTER_BITS)
    cdef int added = count_to_three(typed & ~meant), lost = count_to_three(meant & ~typed)
    cdef bint too_far = (<unsigned>(longer + edits) > 2u * edits) | (added > edits) | (lost > edits)
    return least_slip_cost(edits, added, lost) + IMPOSSIBLE * too_far


cdef inline uint64_t without(uint64_t packed, int position) noexcept nogil:
    cdef uint64_t low = (1ULL << 8 * position) - 1
    return packed & low | packed >> 8 & ~low


cdef inline int buckets_of(
    const Letters* letters, int edits, size_t bucket_count, uint32_t* buckets
) noexcept nogil:
    cdef uint64_t keys[MOST_KEYS]
    cdef int i, j, count = 1, size = min(letters.size, <int>PREFIX)
    keys[0] = 0
    for i in range(size):
        keys[0] |= <uint64_t>(letters.codes[i] & 0xFF) << 8 * i
    for i in range(size):
        keys[count] = without(keys[0], i)
        count += 1
        for j in range(i if edits > 1 else 0):
            keys[count] = without(without(keys[0], i), j)
            count += 1
    for i in range(count):
        buckets[i] = (keys[i] * 0x9E3779B97F4A7C15ULL >> 32) * bucket_count >> 32
    return count


@cython.final
cdef class Speller:
    def __cinit__(self, Lexicon lexicon not None, never=()):
        """It offers none of the words in `never`."""
        self.lexicon, self.never = lexicon, WordMap(never)

    cdef int prepare(self, int edits) except -1:
        """Build an index on first use. The GIL is held throughout, so no thread sees half of it."""
        cdef Index* index = &self.indexes[edits - 1]
        cdef Index built
        cdef vector[pair[float, uint32_t]] offered
        cdef uint32_t buckets[MOST_KEYS]
        cdef uint32_t number
        cdef size_t i, bucket_count
        cdef Letters letters
        cdef Entry entry
        if index.starts.size():
            return 0
        for number in range(self.lexicon.uses.size()):
            spelt, zipf = self.lexicon.words.word(number), self.lexicon.uses[number].zipf
            if zipf > 0 and self.never.find(spelt) < 0 and read_letters(spelt, &letters):
                offered.push_back(pair[float, uint32_t](zipf, number))
        if self.lexicon.uses.size() >> 24:
            raise ValueError("a lexicon holds at most 16 million words")
        # Buckets fill from the back, so the commonest word of each comes first.
        sort(offered.begin(), offered.end())
        bucket_count = offered.size() * 2 * edits + 1
        built.starts.assign(bucket_count + 1, 0)
        for word in offered:
            read_letters(self.lexicon.words.word(word.second), &letters)
            for i in range(<size_t>buckets_of(&letters, edits, bucket_count, buckets)):
                built.starts[buckets[i]] += 1
        for i in range(bucket_count):
            built.starts[i + 1] += built.starts[i]
        built.entries.resize(built.starts[bucket_count])
        for word in offered:
            read_letters(self.lexicon.words.word(word.second), &letters)
            entry.number_and_zipf = word.second << 8 | min(255, <int>(word.first * ZIPF_STEPS) + 1)
            entry.outline = outline_of(&letters)
            for i in range(<size_t>buckets_of(&letters, edits, bucket_count, buckets)):
                built.starts[buckets[i]] -= 1
                built.entries[built.starts[buckets[i]]] = entry
        index.entries.swap(built.entries)
        index.starts.swap(built.starts)
        return 0

    cdef int32_t search(
        self, View word, int edits, vector[Candidate]* every, float least=-500
    ) except -2 nogil:
        """List all words within `edits` in `every`. Without it, return the likeliest word that
        takes all `edits`, or -1. It may skip those whose frequency less cost is under `least`."""
        cdef Index* index = &self.indexes[edits - 1]
        cdef uint32_t starts[MOST_KEYS]
        cdef uint32_t ends[MOST_KEYS]
        cdef uint32_t firsts[MOST_KEYS]
        cdef uint32_t recent[RECENT]  # a word turns up in several buckets
        cdef Letters typed, meant
        cdef Entry entry
        cdef uint32_t outline, at, number
        cdef int i, count
        cdef int32_t best = -1
        cdef float zipf, cost, best_score = least
        if not read_letters(word, &typed) or index.entries.empty():
            return -1
        outline = outline_of(&typed)
        count = buckets_of(&typed, edits, index.starts.size() - 1, starts)
        memset(recent, 0xFF, sizeof(recent))
        for i in range(count):  # apart from the next loop, so that the cache misses overlap
            starts[i], ends[i] = index.starts[starts[i]], index.starts[starts[i] + 1]
            at = min(starts[i], <uint32_t>index.entries.size() - 1)
            firsts[i] = index.entries[at].number_and_zipf
        for i in range(count):
            if <float>(firsts[i] & 0xFF) / ZIPF_STEPS - least_slip_cost(edits, 0, 0) < best_score:
                continue
            for at in range(starts[i], ends[i]):
                entry = index.entries[at]
                number, zipf = entry.number_and_zipf >> 8, entry.number_and_zipf & 0xFF
                zipf *= <float>1 / ZIPF_STEPS
                if zipf - least_slip_cost(edits, 0, 0) < best_score:
                    break
                if zipf - least_cost(outline, entry.outline, edits) < best_score:
                    continue
                if recent[number % RECENT] == number:
                    continue
                recent[number % RECENT] = number
                read_letters(self.lexicon.words.word(number), &meant)
                cost = slip_cost(typed.codes, typed.size, meant.codes, meant.size, edits, 0)
                if cost >= IMPOSSIBLE:
                    continue
                if every:
                    every.push_back(Candidate(number, cost))
                elif self.lexicon.uses[number].zipf - cost > best_score:
                    best, best_score = number, self.lexicon.uses[number].zipf - cost
        return best

    cdef int32_t correction(self, View word) except -2 nogil:
        """The number of an unknown word's correction, or -1. Needs both indexes."""
        cdef int32_t number
        if self.lexicon.zipf_of(word) >= 0:
            return -1
        number = self.search(word, 1, NULL)
        return number if number >= 0 else self.search(word, 2, NULL)

    def candidates(self, str word not None, int edits):
        """Each word within `edits`, mapped to its Zipf frequency and the cost of the slip."""
        cdef Texts batch = Texts((word,))
        cdef vector[Candidate] every
        if not 1 <= edits <= 2:
            raise ValueError("edits must be 1 or 2")
        self.prepare(edits)
        self.search(batch.views[0], edits, &every)
        return {
            to_str(self.lexicon.words.word(found.number)):
                (self.lexicon.uses[found.number].zipf, found.cost)
            for found in every
        }
