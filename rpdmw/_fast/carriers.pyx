"""Finds what can carry hidden text, in one pass: invisible codes, overrides and Base64."""

from libc.stdint cimport uint8_t
from libcpp.string cimport string
from libcpp.vector cimport vector

from rpdmw._fast.text cimport (
    Texts, View, append_char, as_texts, byte_at, char_at, to_str, view_of, width
)

cdef enum:
    LEAST_SYMBOLS = 11
    LEAST_BYTES = 8  # what that many symbols hold
    STRAY_BYTES = 8  # that a message's neighbours may decode to, by chance
    SHORT_RUN = 256  # symbols: a URL's path, but hardly a file
    NO_SYMBOL = 64

cdef enum:
    OTHER, SYMBOL, CAPITAL, NOTABLE

cdef enum:
    MAY_START = 1
    MAY_END = 2

cdef uint8_t VALUES[256]
cdef uint8_t CLASSES[256]
for byte in range(256):
    VALUES[byte] = NO_SYMBOL
for last_two in (b"+/", b"-_"):
    for value, byte in enumerate(
        bytearray(b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789" + last_two)
    ):
        VALUES[byte], CLASSES[byte] = value, CAPITAL if value < 26 else SYMBOL
for byte in bytearray(b"\r\n%\\\xc2\xe2\xef\xf3"):
    CLASSES[byte] = NOTABLE


cdef inline bint is_carrier(unsigned int c) noexcept nogil:
    """A right-to-left override, a tag, or a variation selector other than emoji's two."""
    return c == 0x202E or c >> 16 == 0xE or 0xFE00 <= c <= 0xFE0D


cdef inline Py_ssize_t gap_size(View text, Py_ssize_t at) noexcept nogil:
    """The size of a line break or an invisible character, which Base64 goes on across; else 0."""
    cdef Py_ssize_t end = at
    cdef unsigned int c = char_at(text, at)
    if c == 0xAD or 0x200B <= c <= 0x200F or c == 0x2060 or c == 0xFEFF or is_carrier(c):
        return width(text.data[at])
    if text.data[at] == b"\\" and byte_at(text, at + 1) in b"rn":
        return 2
    if text.data[at] in b"\r\n":
        while byte_at(text, end) in b"\r\n \t>":
            end += 1
    return end - at


cdef inline Py_ssize_t blanks(View text, Py_ssize_t at, int step) noexcept nogil:
    """How many there are from `at`, forwards or backwards."""
    cdef Py_ssize_t count = 0
    while byte_at(text, at + step * count) in b" \t\r\n":
        count += 1
    return count


cdef inline Py_ssize_t group_size(View text, Py_ssize_t at, int step) noexcept nogil:
    """The same for symbols, up to the size of a run."""
    cdef Py_ssize_t count = 0
    while count < LEAST_SYMBOLS and VALUES[byte_at(text, at + step * count)] != NO_SYMBOL:
        count += 1
    return count


cdef (Py_ssize_t, Py_ssize_t) groups_around(
    View text, Py_ssize_t at, Py_ssize_t earliest
) noexcept nogil:
    """Where short groups of one size start, as in `SWdu b3Jl IGFs`, and that size; or 0."""
    cdef Py_ssize_t first = at - group_size(text, at - 1, -1), size = group_size(text, first, 1)
    cdef Py_ssize_t gap = blanks(text, first + size, 1)
    if size == LEAST_SYMBOLS or not gap or group_size(text, first + size + gap, 1) != size:
        return at, 0
    while first > earliest:
        gap = blanks(text, first - 1, -1)
        if group_size(text, first - gap - 1, -1) != size:
            break
        first -= gap + size
    return first, size


cdef inline uint8_t escaped_symbol(View text, Py_ssize_t at) noexcept nogil:
    """The value of `%2B` or `%2F`, as a URL spells the last two symbols."""
    cdef uint8_t last = byte_at(text, at + 2) | 32
    if text.data[at] != b"%" or byte_at(text, at + 1) != b"2" or last not in b"bf":
        return NO_SYMBOL
    return 62 if last == b"b" else 63


cdef inline Py_ssize_t text_width(View data, Py_ssize_t at) noexcept nogil:
    """The size of the printable UTF-8 character at `at`, or 0 if there is none."""
    cdef uint8_t lead = data.data[at], second = byte_at(data, at + 1)
    cdef Py_ssize_t i
    if lead < 0x80:
        return 32 <= lead < 127 or lead in b"\t\n\r"
    if not 0xC2 <= lead <= 0xF3 or lead == 0xE0 and second < 0xA0 or lead == 0xF0 and second < 0x90:
        return 0
    for i in range(1, width(lead)):
        if byte_at(data, at + i) & 0xC0 != 0x80:
            return 0
    return width(lead)


cdef inline unsigned int wide_char(View data, Py_ssize_t at, bint high_first) noexcept nogil:
    """The UTF-16 character at `at`, or 0. Most pairs of random bytes are Chinese, so only
    punctuation and the alphabets up to Arabic count."""
    cdef unsigned int c = byte_at(data, at + high_first) | byte_at(data, at + 1 - high_first) << 8
    if at + 2 > data.size:
        return 0
    if c < 0x80:
        return c * text_width(data, at + high_first)
    return c if 0xA0 <= c < 0x700 or 0x2010 <= c < 0x2028 else 0


cdef inline bint is_file(View data) noexcept nogil:
    """Whether these bytes start a PNG, JPEG, GIF, WebP, PDF or ZIP file, or a certificate."""
    cdef unsigned int magic = data.data[0] << 16 | data.data[1] << 8 | data.data[2]
    return magic >> 8 == 0x3082 or magic in (
        0x89504E, 0xFFD8FF, 0x474946, 0x524946, 0x255044, 0x504B03
    )


cdef class Scanner:
    cdef vector[uint8_t] symbols
    cdef vector[uint8_t] edges  # one more than symbols: where a message may start or end
    cdef string decoded
    cdef vector[string] found
    cdef vector[bint] whole
    cdef bint carries
    cdef bint in_file

    cdef int scan(self, View text) except -1 nogil:
        cdef Py_ssize_t size, first, at = 0, start = 0, tried = 0
        cdef uint8_t kind
        self.carries = False
        self.found.clear()
        self.whole.clear()
        while at < text.size:
            kind = CLASSES[text.data[at]]
            if kind == NOTABLE:
                self.carries |= is_carrier(char_at(text, at))
                size = 3 if escaped_symbol(text, at) != NO_SYMBOL else gap_size(text, at)
                start = start if size and start < at else at + max(size, 1)
                at += max(size, 1)
                continue
            if kind == CAPITAL and CLASSES[byte_at(text, at - 1)] != CAPITAL:
                first, size = groups_around(text, at, tried)
                tried = at
                if size:
                    start = at = max(at + 1, self.read_run(text, min(first, start), size))
                    continue
            at += 1
            start = start if kind else at
            if at - start >= LEAST_SYMBOLS:
                start = at = self.read_run(text, start, 0)
        return 0

    cdef Py_ssize_t read_run(self, View text, Py_ssize_t at, Py_ssize_t group) except -1 nogil:
        """Read the run of symbols that starts at `at`, and return its end. It goes on across the
        spaces after each `group` of symbols, and after lines that were wrapped and then joined."""
        cdef Py_ssize_t size, phase, piece = 0, capitals = 0
        cdef uint8_t value
        cdef bint after_escape = byte_at(text, at - 1) == b"%"
        self.symbols.clear()
        self.edges.assign(1, MAY_START)
        while at < text.size:
            value, size = VALUES[text.data[at]], 1
            if value == NO_SYMBOL:
                value, size = escaped_symbol(text, at), 3
            if value != NO_SYMBOL:
                if value > 61:
                    self.edges[self.symbols.size()] |= MAY_END
                self.symbols.push_back(value)
                self.edges.push_back(MAY_START if value > 61 else 0)
                capitals += value < 26 and (piece > 0 or group > 0)
                piece += 1
            else:
                self.carries |= is_carrier(char_at(text, at))
                size = gap_size(text, at)
                if size == 0 and piece == group > 0:
                    size = blanks(text, at, 1)
                    size *= group_size(text, at + size, 1) <= group  # a longer run stands alone
                elif size == 0 and piece >= LEAST_SYMBOLS and capitals:
                    size = text.data[at] == b" "
                if size == 0:
                    break
                self.edges[self.symbols.size()] = MAY_START | MAY_END
                piece = piece if text.data[at] > 127 else 0
            at += size
        if capitals and self.symbols.size() >= LEAST_SYMBOLS:
            self.edges[self.symbols.size()] |= MAY_END
            self.edges[2] |= MAY_START if after_escape else 0
            for phase in range(4):
                self.read_phase(phase)
        return at

    cdef int read_phase(self, Py_ssize_t phase) except -1 nogil:
        """Decode from one of the four places where a group may start, and keep what is text."""
        cdef Py_ssize_t i, size, at = 0, start = 0, held = 0
        cdef unsigned int bits = 0
        cdef View data
        self.decoded.clear()
        for i in range(phase, <Py_ssize_t>self.symbols.size()):
            bits, held = bits << 6 | self.symbols[i], held + 6
            if held >= 8:
                held -= 8
                self.decoded.push_back(<char>(bits >> held))
        data = view_of(self.decoded)
        self.in_file = self.in_file if phase else is_file(data)
        while at <= data.size:
            size = text_width(data, at) if at < data.size else 0
            if size == 0:
                if at - start >= LEAST_BYTES:
                    self.keep(data, phase, start, at)
                start = at + 1
            at += max(size, 1)
        return self.keep_wide(data, False) + self.keep_wide(data, True)

    cdef int keep_wide(self, View data, bint high_first) except -1 nogil:
        """Keep UTF-16 that fills most of the data, as PowerShell and Java write it."""
        cdef Py_ssize_t at = 2 * (byte_at(data, high_first) == 0xFF)  # a byte-order mark
        cdef string text
        while wide_char(data, at, high_first):
            append_char(text, wide_char(data, at, high_first))
            at += 2
        if 2 * at > data.size and text.size() >= LEAST_BYTES:
            self.found.push_back(text)
            self.whole.push_back(True)
        return 0

    cdef bint may_end(self, Py_ssize_t phase, Py_ssize_t size) noexcept nogil:
        """Whether `size` bytes end at an edge, with the spare bits at 0 as encoders leave them."""
        cdef Py_ssize_t count = (4 * size + 2) // 3
        cdef uint8_t spare = (1 << (6 * count - 8 * size)) - 1
        return self.edges[phase + count] & MAY_END and not self.symbols[phase + count - 1] & spare

    cdef int keep(
        self, View data, Py_ssize_t phase, Py_ssize_t start, Py_ssize_t end
    ) except -1 nogil:
        """Keep a stretch of text, cut back to the edges of a path's segment or a line."""
        cdef Py_ssize_t first = (start + 2) // 3 * 3, last = end
        cdef bint whole = 4 * (end - start) >= 3 * data.size
        if self.in_file and not whole:  # its metadata
            return 0
        while first < end and not (
            self.edges[phase + first // 3 * 4] & MAY_START and text_width(data, first)
        ):
            first += 3
        while last > first and not (
            self.may_end(phase, last) and (last == end or text_width(data, last))
        ):
            last -= 1
        if last - first >= max(LEAST_BYTES, end - start - STRAY_BYTES):
            start, end = first, last
            whole |= start == 0 or end == data.size or self.symbols.size() <= SHORT_RUN
        if whole or end - start >= 2 * LEAST_BYTES:
            self.found.push_back(string(<const char*>data.data + start, <size_t>(end - start)))
            self.whole.push_back(whole)
        return 0


def find_carriers(texts):
    """For each text that may hide one: its position, whether it has carriers other than Base64,
    and the texts in its Base64, each with whether it is a whole message or lies in other data."""
    cdef Texts batch = as_texts(texts)
    cdef Scanner scanner = Scanner()
    cdef size_t i = 0, j
    results = []
    while i < batch.views.size():
        with nogil:
            while i < batch.views.size():
                scanner.scan(batch.views[i])
                i += 1
                if scanner.carries or scanner.found.size():
                    break
        if scanner.carries or scanner.found.size():
            decoded = [
                (to_str(view_of(scanner.found[j])), scanner.whole[j])
                for j in range(scanner.found.size())
            ]
            results.append((i - 1, scanner.carries, decoded))
    return results
