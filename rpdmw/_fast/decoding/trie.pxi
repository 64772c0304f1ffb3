# The words that a disguise may be read as, letter by letter.

cdef enum:
    LONGEST_OFFERED = 40
    ZIPF_STEPS = 25


cdef struct Node:
    uint32_t letter
    uint32_t base
    uint32_t bases  # a bit for each child's base, to rule out a letter unread
    uint32_t first  # of its children, whose commonest come first
    int32_t word
    uint8_t count
    uint8_t has_twin  # a later sibling may have the same base
    uint8_t best  # the highest Zipf frequency at or under it, in steps
    uint8_t sound


cdef inline float best_of(const Node* node) noexcept nogil:
    return node.best * (<float>1 / ZIPF_STEPS)


cdef inline const Node* child_of(Trie trie, const Node* node, uint32_t letter) noexcept nogil:
    cdef uint32_t i
    for i in range(node.first, node.first + node.count):
        if trie.nodes[i].letter == letter:
            return &trie.nodes[i]
    return NULL


cdef inline bint commoner(const Node& a, const Node& b) noexcept nogil:
    return a.best > b.best


cdef inline bint is_offered(Use use) noexcept nogil:
    return use.zipf >= (1 if use.roles & STANDARD else 1.8) and not use.roles & MISSPELT


cdef bint is_spelt(View word, Glyphs glyphs) except -1 nogil:
    cdef Py_ssize_t at = 0, count = 0
    while at < word.size and (
        word.data[at] == b"'" or glyphs.of(char_at(word, at)).traits & LETTER
    ):
        at, count = at + width(word.data[at]), count + 1
    return at >= word.size and count < LONGEST_OFFERED


@cython.final
cdef class Trie:
    cdef Lexicon usage
    cdef Glyphs glyphs
    cdef vector[Node] nodes
    cdef Speller speller, far_speller  # for one slip, and of the common words for two

    def __cinit__(self, Lexicon usage not None, Glyphs glyphs not None, Lexicon without=None):
        """Leaves out the words that a trie of `without` has."""
        cdef vector[int32_t] words
        cdef int32_t number
        cdef View word
        self.usage, self.glyphs = usage, glyphs
        usage.put_in_order()
        with nogil:
            for number in usage.alphabetical:
                word = usage.words.word(number)
                if is_offered(usage.uses[number]) and is_spelt(word, glyphs):
                    if without is None or not is_offered(without.use_of(word)):
                        words.push_back(number)
            self.nodes.push_back(Node(0, 0, 0, 0, -1, 0, 0, 0, 0))
            self.grow(0, words.data(), words.size(), 0)
            self.nodes.shrink_to_fit()
        self.speller = self.speller_of(words, 1.7, 1)
        self.far_speller = self.speller_of(words, 3.0 if without is None else 9, 2)

    cdef Speller speller_of(self, vector[int32_t]& words, float least_zipf, int slips):
        cdef Lexicon lexicon = Lexicon("")
        cdef Speller speller = Speller(lexicon)
        cdef int32_t number
        cdef Use use
        for number in words:
            use = self.usage.uses[number]
            if use.zipf >= least_zipf + 0.5 * (not use.roles):
                lexicon.add(self.usage.words.word(number), use)
        speller.prepare(slips)
        return speller

    cdef int grow(
        self, size_t parent, const int32_t* words, size_t count, Py_ssize_t depth
    ) except -1 nogil:
        """Hang the sorted `words`, which share their first `depth` bytes, under `parent`."""
        cdef size_t i, child, start = 0, first = self.nodes.size()
        cdef const Character* character
        cdef uint32_t letter, seen
        cdef Node node = self.nodes[parent]
        if count and self.usage.words.word(words[0]).size == depth:
            node.word, start = words[0], 1
            node.best = <uint8_t>(self.usage.uses[words[0]].zipf * ZIPF_STEPS) + 1
        for i in range(start, count):
            letter = char_at(self.usage.words.word(words[i]), depth)
            if i == start or letter != self.nodes.back().letter:
                character = self.glyphs.of(letter)
                self.nodes.push_back(
                    Node(letter, character.readings[0].base, 0, 0, -1, 0, 0, 0, character.sound)
                )
            self.nodes[self.nodes.size() - 1].first += 1  # counts its words, until it is grown
        node.first, node.count = first, min(self.nodes.size() - first, <size_t>255)
        for child in range(first, first + node.count):
            i, letter = self.nodes[child].first, self.usage.words.word(words[start]).data[depth]
            self.grow(child, words + start, i, depth + width(letter))
            start += i
            node.best = max(node.best, self.nodes[child].best)
            node.bases |= 1u << self.nodes[child].base % 32
        if node.count > 1:
            stable_sort(
                self.nodes.begin() + first, self.nodes.begin() + first + node.count, commoner
            )
        seen = 0
        for i in range(node.count):
            child = first + node.count - 1 - i
            letter = 1u << self.nodes[child].base % 32
            self.nodes[child].has_twin, seen = seen & letter != 0, seen | letter
        self.nodes[parent] = node
        return 0
