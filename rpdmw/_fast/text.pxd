from libc.stdint cimport uint8_t, uint32_t
from libc.string cimport memchr
from libcpp.string cimport string
from libcpp.vector cimport vector

cdef extern from "Python.h" nogil:
    # Plain table look-ups, which need no GIL.
    bint is_alpha "Py_UNICODE_ISALPHA"(Py_UCS4)
    bint is_numeric "Py_UNICODE_ISNUMERIC"(Py_UCS4)
    bint is_space "Py_UNICODE_ISSPACE"(Py_UCS4)
    bint is_upper "Py_UNICODE_ISUPPER"(Py_UCS4)
    bint is_lower "Py_UNICODE_ISLOWER"(Py_UCS4)
    Py_UCS4 to_lower "Py_UNICODE_TOLOWER"(Py_UCS4)
    Py_UCS4 to_upper "Py_UNICODE_TOUPPER"(Py_UCS4)


# Whole characters in UTF-8, lone surrogates allowed. Only Python's encoder makes them.
cdef struct View:
    const uint8_t* data
    Py_ssize_t size


cdef struct Span:
    Py_ssize_t start
    Py_ssize_t end


# Turns offsets in bytes into Python's, in time that grows with the distance between them.
cdef struct Cursor:
    View text
    Py_ssize_t byte
    Py_ssize_t character


cdef class Texts:
    cdef vector[View] views
    cdef list owners  # what keeps the viewed bytes alive

    cdef Texts sibling(self)


cdef class Writer:
    cdef string data
    cdef vector[size_t] ends

    cdef Texts finish(self)


cdef Texts as_texts(object texts)
cdef str to_str(View text)


cdef inline View part(View text, Py_ssize_t start, Py_ssize_t end) noexcept nogil:
    return View(text.data + start, end - start)


cdef inline View view_of(const string& data) noexcept nogil:
    return View(<const uint8_t*>data.data(), data.size())


cdef inline int append(string& out, View text) except -1 nogil:
    out.append(<const char*>text.data, <size_t>text.size)
    return 0


cdef inline uint8_t byte_at(View text, Py_ssize_t at) noexcept nogil:
    """The byte at `at`, or 0 outside the text."""
    return text.data[at] if 0 <= at < text.size else 0


cdef inline bint is_ascii_letter(uint8_t byte) noexcept nogil:
    return <uint8_t>((byte | 32) - 97) < 26


cdef inline bint is_ascii_digit(uint8_t byte) noexcept nogil:
    return <uint8_t>(byte - 48) < 10


cdef inline Py_ssize_t width(uint8_t lead) noexcept nogil:
    return 1 if lead < 0xC0 else 2 if lead < 0xE0 else 3 if lead < 0xF0 else 4


cdef inline Py_UCS4 char_at(View text, Py_ssize_t at) noexcept nogil:
    """The character that starts at `at`, or NUL outside the text."""
    cdef uint32_t code = byte_at(text, at)
    cdef Py_ssize_t size, i
    if code < 0x80:
        return code
    size = width(code)
    code &= 0x7F >> size
    for i in range(1, size):
        code = code << 6 | byte_at(text, at + i) & 0x3F
    return code


cdef inline Py_ssize_t previous(View text, Py_ssize_t at) noexcept nogil:
    """Where the character before `at` starts; -1 at the start of the text."""
    at -= 1
    while at > 0 and text.data[at] & 0xC0 == 0x80:
        at -= 1
    return at


cdef inline Py_ssize_t count_chars(View text) noexcept nogil:
    cdef Py_ssize_t i, count = 0
    for i in range(text.size):
        count += text.data[i] & 0xC0 != 0x80
    return count


cdef inline Py_ssize_t characters_before(Cursor* cursor, Py_ssize_t byte) noexcept nogil:
    if byte >= cursor.byte:
        cursor.character += count_chars(part(cursor.text, cursor.byte, byte))
    else:
        cursor.character -= count_chars(part(cursor.text, byte, cursor.byte))
    cursor.byte = byte
    return cursor.character


cdef inline int append_char(string& out, Py_UCS4 character) except -1 nogil:
    cdef uint32_t code = character
    cdef int tail = 0 if code < 0x80 else 1 if code < 0x800 else 2 if code < 0x10000 else 3
    out.push_back(<char>((0xFF80 >> tail if tail else 0) | code >> 6 * tail))
    while tail:
        tail -= 1
        out.push_back(<char>(0x80 | code >> 6 * tail & 0x3F))
    return 0


cdef inline int append_lower(string& out, View text) except -1 nogil:
    cdef Py_ssize_t at = 0
    while at < text.size:
        append_char(out, to_lower(char_at(text, at)))
        at += width(text.data[at])
    return 0


cdef inline View cut(View* rest, uint8_t separator) noexcept nogil:
    """Split off what precedes the first `separator`."""
    cdef const uint8_t* found = <const uint8_t*>memchr(rest.data, separator, rest.size)
    cdef View head = part(rest[0], 0, found - rest.data if found else rest.size)
    rest[0] = part(rest[0], min(head.size + 1, rest.size), rest.size)
    return head


cdef inline double read_number(View digits) noexcept nogil:
    """The whole number that `digits` starts with, or 0."""
    cdef double number = 0
    cdef Py_ssize_t at = 0
    while is_ascii_digit(byte_at(digits, at)):
        number, at = 10 * number + digits.data[at] - 48, at + 1
    return number
