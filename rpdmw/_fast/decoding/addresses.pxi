# Knows a URL, a mail address or a domain, so that a look-alike one never becomes the real one.

cdef enum:
    NO_ADDRESS
    DOTTED_NAME  # a domain; unless repair is bold, any name with a dot in it
    LINK  # a URL or a mail address

# Beside these, any two letters end a domain.
cdef WordMap ENDINGS = WordMap(
    "com org net edu gov mil int info biz name pro app dev xyz top site online shop store club live"
    " link click tech cloud bank support email page icu vip win mobi example test invalid security"
    " services finance financial money cash exchange account login help center network systems"
    " solutions digital global company website space host buzz cfd sbs cyou bond zip xn".split(),
    True,
)
# The rest of the root zone. With a capital, one starts a sentence instead.
cdef WordMap RARE_ENDINGS = WordMap(
    pathlib.Path(__file__).parent.joinpath("data/top_level_domains.txt").read_text("utf-8").split(),
    True,
)


cdef inline Py_ssize_t dot_size(View text, Py_ssize_t at) noexcept nogil:
    """Of a dot, of one that browsers take for it, or of a defanged one; else 0."""
    if text.data[at] == b"[":
        return 3 * (byte_at(text, at + 1) == b"." and byte_at(text, at + 2) == b"]")
    return width(text.data[at]) * (text.data[at] & 0xC0 != 0x80 and char_at(text, at) in ".。．｡")


cdef int address_kind(Knowledge knows, View core, string& key) except -1 nogil:
    cdef Py_ssize_t at, start, end
    cdef int kind = NO_ADDRESS
    cdef bint mail = False, is_pair
    cdef const Character* letter
    for at in range(1, core.size - 1):
        mail |= core.data[at] == b"@"
        if core.data[at] == b":" and core.data[at + 1] == byte_at(core, at + 2) == b"/":
            return LINK
        start = end = at + dot_size(core, at)
        if start == at:
            continue
        key.clear()  # the ending, as if it were disguised too: c0m
        letter = knows.glyphs.of(char_at(core, end))
        while letter.traits & (LETTER | DIGIT):
            append_char(key, letter.readings[
                letter.count > 1 and letter.traits & (ALIEN | DIGIT) != 0
            ].letters[0])
            end += width(core.data[end])
            letter = knows.glyphs.of(char_at(core, end))
        is_pair = is_ascii_letter(byte_at(core, start))
        is_pair &= is_ascii_letter(byte_at(core, start + 1))
        if ENDINGS.find(view_of(key)) >= 0 or (
            RARE_ENDINGS.find(part(core, start, end)) >= 0
            or is_pair and end == start + 2 and byte_at(core, end) in b"\0/:?#.',;)&"
        ) and not (is_pair and (core.data[start] ^ core.data[start + 1]) & 32):
            if mail or byte_at(core, end) == b"/":
                return LINK
            kind = DOTTED_NAME
        elif not knows.bold and (is_pair or at > 2 and key.size() and core.data[at - 2] != b"."):
            kind = DOTTED_NAME
    return kind
