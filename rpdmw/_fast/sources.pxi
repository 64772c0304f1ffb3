# For a word, the words that an attacker may have turned into it, with their odds.

cdef struct Source:
    int32_t number  # in the lexicon; -1 for an unknown word
    float odds


cdef struct Channel:
    float synonym
    float typo
    float trusted_zipf
    float model_word_zipf
    float outside_model
    float unknown_zipf
    float attested_word
    float attested_slang
    float alarming
    float alarming_in_a_word


cdef enum:
    MODEL_KNOWS = 1
    FIXED = 2
    ALARMING = 4

cdef float WRITTEN_ZIPF = 2.2, RARE_ZIPF = 4.3
# Context can make up this much, so a source further behind the word as written is left out.
cdef float HOPELESS = 3.0
# One of a word's few swaps and omissions, against one of its many wrong or extra letters.
cdef float CHEAP_SLIP = 1.3, COSTLY_SLIP = 2.6


@cython.final
cdef class SourceMemo:
    cdef WordMap words
    cdef vector[size_t] starts
    cdef vector[Source] sources
    cdef vector[Candidate] candidates

    def __cinit__(self):
        self.words = WordMap()
        self.starts.push_back(0)


cdef bint is_plain(View word) noexcept nogil:
    cdef Py_ssize_t at = 0
    while at < word.size and is_alpha(char_at(word, at)):
        at += width(word.data[at])
    return at == word.size and word.size > 1


cdef bint is_acronym(View word) noexcept nogil:
    cdef Py_ssize_t at = 0
    while at < word.size and b"A" <= word.data[at] <= b"Z":
        at += 1
    return at == word.size <= 4


cdef bint may_be_typo(View word, bint known, float zipf) noexcept nogil:
    """Names and very short words are one slip from a common word by chance."""
    if is_upper(char_at(word, 0)):
        return not known and word.size > 4
    return word.size > 2 or zipf < RARE_ZIPF


@cython.final
cdef class Sources:
    cdef Speller speller
    cdef Lexicon usage
    cdef WordSwap synonyms
    cdef Channel channel
    cdef vector[uint8_t] roles

    def __cinit__(
        self, Speller speller not None, Lexicon usage not None, WordSwap synonyms not None,
        model_words, fixed, alarming, Channel channel,
    ):
        """`fixed` words are never read as others, nor others as them.

        `alarming` words are likelier than others to have been mistyped on purpose.
        """
        cdef Texts words
        cdef View word
        cdef int32_t number
        self.speller, self.usage, self.synonyms, self.channel = speller, usage, synonyms, channel
        speller.prepare(1)
        self.roles.resize(speller.lexicon.uses.size())
        for role, group in ((MODEL_KNOWS, model_words), (FIXED, fixed), (ALARMING, alarming)):
            words = as_texts(group)
            for word in words.views:
                number = speller.lexicon.words.find(word)
                if number >= 0:
                    self.roles[number] |= <uint8_t>role

    cdef float frequency(self, int32_t number) noexcept nogil:
        """How common a word is for this model."""
        cdef float zipf = max(self.speller.lexicon.uses[number].zipf, 1.5)
        if self.roles[number] & MODEL_KNOWS:
            return max(zipf, self.channel.model_word_zipf)
        return zipf + self.channel.outside_model

    cdef float attested(self, View word) noexcept nogil:
        """How often people write a word that books seldom hold, such as `lol`."""
        cdef int32_t number = find_lowered(self.usage.words, word)
        if number < 0 or self.usage.uses[number].roles & MISSPELT:
            return self.channel.unknown_zipf
        if self.usage.uses[number].roles & STANDARD:
            return self.usage.uses[number].zipf + self.channel.attested_word
        return self.usage.uses[number].zipf + self.channel.attested_slang

    cdef int find(self, View word, int32_t number, SourceMemo memo, Span* found) except -1 nogil:
        """Count the word's sources, itself first, and say where they are in `memo.sources`."""
        cdef float zipf = self.channel.unknown_zipf
        cdef size_t seen
        if is_acronym(word):
            return 0
        if number >= 0:
            zipf = self.frequency(number)
            if zipf >= self.channel.trusted_zipf or self.roles[number] & FIXED:
                return 0
        seen = memo.words.add(word)
        if seen + 1 == memo.starts.size():
            zipf = max(zipf, self.attested(word))
            memo.sources.push_back(Source(number, zipf))
            if is_plain(word):
                self.add_synonyms(word, zipf - HOPELESS, memo)
                if may_be_typo(word, number >= 0, zipf):
                    self.add_typos(word, number, zipf - HOPELESS, memo)
            memo.starts.push_back(memo.sources.size())
        found[0] = Span(memo.starts[seen], memo.starts[seen + 1])
        return found.end - found.start

    cdef int add_synonyms(self, View word, float least, SourceMemo memo) except -1 nogil:
        cdef int32_t number, theirs, own = find_lowered(self.synonyms.keys, word)
        cdef size_t i, choices
        cdef float odds
        if own < 0:
            return 0
        for i in range(self.synonyms.starts[own], self.synonyms.starts[own + 1]):
            number = find_lowered(self.speller.lexicon.words, self.synonyms.replacements[i])
            if number < 0 or self.roles[number] & FIXED:
                continue
            odds = self.frequency(number) + self.channel.synonym
            if odds < least:
                continue
            # The more synonyms the source has, the less likely it became this one.
            theirs, choices = find_lowered(self.synonyms.keys, self.synonyms.replacements[i]), 2
            if theirs >= 0:
                choices = max(2, self.synonyms.starts[theirs + 1] - self.synonyms.starts[theirs])
            memo.sources.push_back(Source(number, odds - log10(choices)))
        return 0

    cdef int add_typos(self, View word, int32_t own, float least, SourceMemo memo) except -1 nogil:
        cdef float zipf, odds, own_zipf = self.frequency(own) if own >= 0 else 0
        cdef bint is_written = self.attested(word) >= WRITTEN_ZIPF
        cdef Candidate found
        cdef Py_ssize_t size
        memo.candidates.clear()
        self.speller.search(word, 1, &memo.candidates)
        for found in memo.candidates:
            zipf = self.frequency(found.number)
            size = self.speller.lexicon.words.word(found.number).size
            if self.roles[found.number] & ALARMING:
                # Honest words are often one wrong letter from abuse, as `mock` and `hick` are.
                zipf += (
                    self.channel.alarming if not is_written
                    else self.channel.alarming_in_a_word * (size > word.size > 2)
                )
            if zipf <= own_zipf or size < 3 or own >= 0 and self.roles[found.number] & FIXED:
                continue
            odds = zipf + self.channel.typo
            odds -= CHEAP_SLIP if found.cost < 2.4 or size > word.size else COSTLY_SLIP
            if odds >= least:
                memo.sources.push_back(Source(found.number, odds))
        return 0
