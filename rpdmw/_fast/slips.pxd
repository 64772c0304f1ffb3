# How unlikely a misspelling is, in powers of ten, so that it subtracts from a Zipf frequency.
# There are few ways to leave out, double or swap a letter and many ways to put in a wrong one,
# so each wrong one is less likely. The first letter is seldom wrong.

from libc.stdint cimport uint32_t

cdef enum:
    IMPOSSIBLE = 1000


cdef inline bint is_vowel(uint32_t c) noexcept nogil:
    return c == 97 or c == 101 or c == 105 or c == 111 or c == 117 or c == 121


cdef inline bint is_hard_or_soft_c(uint32_t c) noexcept nogil:
    return c == 99 or c == 107 or c == 115 or c == 122  # c k s z


cdef inline float wrong_letter(uint32_t typed, uint32_t meant) noexcept nogil:
    if is_vowel(typed) and is_vowel(meant):
        return 2.5
    return 2.8 if is_hard_or_soft_c(typed) and is_hard_or_soft_c(meant) else 3.8


cdef inline float missing_letter(uint32_t letter, uint32_t before) noexcept nogil:
    return 1.2 if letter == before else 2.0 if is_vowel(letter) else 2.3


cdef inline float extra_letter(uint32_t letter, uint32_t before) noexcept nogil:
    return 1.7 if letter == before else 2.9 if is_vowel(letter) else 3.6


cdef inline float least_slip_cost(int edits, int letters_added, int letters_lost) noexcept nogil:
    """A floor under the costs above, given how many kinds of letter appear and vanish."""
    return <float>1.19 * edits + max(<float>1.3 * letters_added, <float>0.8 * letters_lost)


cdef inline float slip_cost(
    const uint32_t* typed, int left, const uint32_t* meant, int meant_left, int edits,
    uint32_t before,
) noexcept nogil:
    """The cheapest way from `meant` to `typed` in at most `edits`. `before` is 0 at the start."""
    cdef float best = IMPOSSIBLE
    if left - meant_left > edits or meant_left - left > edits:
        return IMPOSSIBLE
    while left and meant_left and typed[0] == meant[0]:
        before = typed[0]
        typed, meant, left, meant_left = typed + 1, meant + 1, left - 1, meant_left - 1
    if left == 0 and meant_left == 0:
        return 0
    if edits == 0:
        return IMPOSSIBLE
    edits -= 1
    if left > 1 and meant_left > 1 and typed[0] == meant[1] and typed[1] == meant[0]:
        best = 2.0 + slip_cost(typed + 2, left - 2, meant + 2, meant_left - 2, edits, meant[1])
    if left and meant_left:
        best = min(best, wrong_letter(typed[0], meant[0]) + slip_cost(
            typed + 1, left - 1, meant + 1, meant_left - 1, edits, meant[0]))
    if left:
        best = min(best, extra_letter(typed[0], before) + slip_cost(
            typed + 1, left - 1, meant, meant_left, edits, typed[0]))
    if meant_left:
        best = min(best, missing_letter(meant[0], before) + slip_cost(
            typed, left, meant + 1, meant_left - 1, edits, meant[0]))
    return best if before else best + 1
