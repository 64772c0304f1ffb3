"""Rule-based sentence splitting. Every rule looks a bounded distance, so time is linear."""

from rpdmw._fast import sentence_words

from libc.stdint cimport uint8_t
from libcpp.vector cimport vector

from rpdmw._fast.text cimport (
    Span, Texts, View, as_texts, byte_at, char_at, is_alpha, is_ascii_digit, is_ascii_letter,
    is_lower, is_numeric, is_space, is_upper, part, previous, to_str, width,
)
from rpdmw._fast.wordmap cimport WordMap
from rpdmw._fast.words cimport tag_size

cdef enum:
    REACH = 40  # bytes that a rule may look to either side
    LINK_REACH = 240  # or past a run of citations, which may be links

cdef WordMap LEADING = WordMap(sentence_words.LEADING.split(), True)
cdef WordMap NUMBERING = WordMap(sentence_words.NUMBERING.split(), True)
cdef WordMap TRAILING = WordMap(sentence_words.TRAILING.split(), True)
cdef WordMap STARTERS = WordMap(sentence_words.STARTERS.split(), True)
cdef WordMap BLOCK_TAGS = WordMap("br p div li tr hr h1 h2 h3 h4 h5 h6".split(), True)

# The first bytes of everything that can end a sentence or start a list item.
cdef uint8_t NOTABLE[256]
for first_byte in bytearray(b".!?\n<)\xe2\xe3\xef"):
    NOTABLE[first_byte] = 1


cdef inline bint is_stop(Py_UCS4 c) noexcept nogil:
    return c in ".!?…。！？"


cdef inline bint is_emoji(unsigned int c) noexcept nogil:
    return 0x2600 <= c <= 0x27BF or 0x1F000 <= c <= 0x1FAFF or c == 0xFE0F or c == 0x200D


cdef inline bint is_bullet(Py_UCS4 c) noexcept nogil:
    return c in "•⁃‣"


cdef Py_ssize_t block_tag_size(View text, Py_ssize_t at) noexcept nogil:
    cdef Py_ssize_t size = tag_size(text, at)
    cdef Py_ssize_t start = at + 1 + (byte_at(text, at + 1) == b"/"), end = start
    if size == 0:
        return 0
    while text.data[end] not in b" />":
        end += 1
    return size if BLOCK_TAGS.find(part(text, start, end)) >= 0 else 0


cdef Py_ssize_t skip_gap(View text, Py_ssize_t at, bint* paragraph) noexcept nogil:
    """Skip white space and block tags, and note whether they part two paragraphs."""
    cdef Py_ssize_t size, newlines = 0
    paragraph[0] = False
    while at < text.size:
        if is_space(char_at(text, at)):
            newlines += text.data[at] == b"\n"
            size = width(text.data[at])
        else:
            size = block_tag_size(text, at) if text.data[at] == b"<" else 0
            if size == 0:
                break
            paragraph[0] = True
        at += size
    paragraph[0] |= newlines > 1
    return at


cdef View word_before(View text, Py_ssize_t end) noexcept nogil:
    """The letters and digits that end at `end`, with inner stops and apostrophes."""
    cdef Py_ssize_t before, start = end
    cdef Py_UCS4 c
    while start > 0 and end - start < REACH:
        before = previous(text, start)
        c = char_at(text, before)
        if not (
            is_ascii_letter(text.data[before]) or is_alpha(c) or is_numeric(c) or c == "°"
            or c in ".'’" and is_ascii_letter(byte_at(text, before - 1))
        ):
            break
        start = before
    return part(text, start, end)


cdef View word_after(View text, Py_ssize_t start) noexcept nogil:
    cdef Py_ssize_t end = start
    while end - start < REACH and is_ascii_letter(byte_at(text, end)):
        end += 1
    return part(text, start, end)


cdef bint is_starter(View text, Py_ssize_t at) noexcept nogil:
    cdef View word = word_after(text, at)
    cdef bint initial = word.size == 1 and byte_at(text, at + 1) == b"."
    return is_upper(char_at(text, at)) and not initial and STARTERS.find(word) >= 0


cdef bint is_initials(View word) noexcept nogil:
    """`E`, `U.S.A` or `a.m`."""
    cdef Py_ssize_t i
    for i in range(word.size):
        if not (word.data[i] == b"." if i % 2 else is_ascii_letter(word.data[i])):
            return False
    return word.size > 1 or word.size == 1 and is_upper(word.data[0])


cdef bint ends_without_gap(View text, Py_ssize_t stop, Py_ssize_t after) noexcept nogil:
    """`world.Today` is two sentences; `Jane.Doe@example.com` and `os.Exit(1)` are not."""
    cdef View last, first = word_after(text, after)
    if not is_upper(byte_at(first, 0)) or not (is_lower(byte_at(first, 1)) or first.size == 1):
        return False
    if byte_at(text, after + first.size) not in b" ,.'":
        return False
    last = word_before(text, stop)
    if last.size == 0 or is_initials(last) or LEADING.find(last) >= 0:
        return False
    if is_starter(text, after) or LEADING.find(first) >= 0:
        return True
    return (
        first.size > 1 and last.size > 2 and is_lower(last.data[0])
        and byte_at(text, stop - last.size - 1) == b" "
        and byte_at(text, after + first.size) == b" "
    )


cdef Py_ssize_t bracket_end(View text, Py_ssize_t at, Py_ssize_t reach) noexcept nogil:
    """Where the bracket at `at` has closed, within `reach` bytes of one line; else `at`."""
    cdef Py_ssize_t end = at, depth = 0
    cdef Py_UCS4 c
    while end < min(at + reach, text.size) and text.data[end] != b"\n":
        c = char_at(text, end)
        depth += (c in "[(【") - (c in "])】")
        end += width(text.data[end])
        if depth <= 0:
            return end
    return at


cdef bint takes_number(View text, Py_ssize_t stop) noexcept nogil:
    """Whether digits after this stop cite, as in `shown.3`, unlike `Fig.3`, `v1.3` or `x.3`."""
    cdef View word = word_before(text, stop)
    if byte_at(text, stop - 1) in b")\"" or char_at(text, previous(text, stop)) == "”":
        return True
    return (
        word.size > 2 and is_alpha(char_at(text, previous(text, stop)))
        and NUMBERING.find(word) < 0 and LEADING.find(word) < 0 and TRAILING.find(word) < 0
    )


cdef Py_ssize_t skip_notes(View text, Py_ssize_t stop, Py_ssize_t start) noexcept nogil:
    """Step over what clings to a sentence's end: citations, footnote marks, closing markup and
    emoji. They count only if a gap or a capital follows."""
    cdef Py_ssize_t end, at = start
    cdef Py_UCS4 c
    if is_space(byte_at(text, stop - 1)) or (
        text.data[stop] == b"?" and text.data[start - 1] == b"."
    ):
        return start  # code, as in `![Logo](a.png)` and `a?.[0]`
    while at - start < LINK_REACH:
        c = char_at(text, at)
        end = at + width(byte_at(text, at))
        if c in "[(【":
            end = bracket_end(text, at, LINK_REACH if byte_at(text, at - 1) == b"]" else REACH)
        elif c == "<":
            end = at if block_tag_size(text, at) else at + tag_size(text, at)
        elif is_ascii_digit(byte_at(text, at)):
            end = end if at > start or takes_number(text, stop) else at
        elif not (
            c in "*_†‡⁰¹²³⁴⁵⁶⁷⁸⁹⁻˒⁽⁾" or is_emoji(c) or at > start and c in "\"')”’»,:-–"
        ):
            break
        if end == at:
            break
        at = end
    if at == start or byte_at(text, at - 1) in b",:-":
        return start
    if at == text.size or is_space(char_at(text, at)) or byte_at(text, at) == b"<":
        return at
    if byte_at(text, at - 1) == b"]" and (is_upper(char_at(text, at)) or text.data[stop] > 127):
        return at
    return start


cdef bint ends_sentence(View text, Span stops, Py_ssize_t end, Py_ssize_t after) noexcept nogil:
    """Judge a run of stops whose closing marks reach to `end`, with more text at `after`."""
    cdef Py_ssize_t i, dots = 0, size = stops.end - stops.start
    cdef Py_UCS4 following
    cdef View word
    if char_at(text, stops.start) in "。！？":
        return True
    if after == end:
        return size == 1 and ends_without_gap(text, stops.start, after)
    while char_at(text, after) in "\"'([“‘«¿¡*" and after - end < REACH:
        after += width(text.data[after])
    following = char_at(text, after)
    if following in ",;" or end > stops.end and not is_upper(following):
        return False
    if byte_at(text, stops.start - 1) in b"[(":
        return False
    for i in range(stops.start, stops.end):
        dots += 1 if text.data[i] == b"." else 3 if char_at(text, i) == "…" else 0
    if dots > 1:
        if dots == 3 and (size > 3 or following == "I"):
            return False
        return is_upper(following)
    word = word_before(text, stops.start)
    if size > 1 or dots == 0:
        # "Yahoo! in", against "great! loved it"
        return not (
            size == 1 and text.data[stops.start] == b"!" and is_lower(following)
            and is_upper(char_at(word, 0))
        )
    if word.size > 7 or end > stops.end:
        return True
    if LEADING.find(word) >= 0:
        return False
    if is_initials(word) or TRAILING.find(word) >= 0:
        return is_starter(text, after)
    return not (is_numeric(following) and NUMBERING.find(word) >= 0)


cdef bint starts_after_note(View text, Py_ssize_t stop, Py_ssize_t after) noexcept nogil:
    """`et al.[3] Others`: after a citation, any capital starts a sentence."""
    return is_upper(char_at(text, after)) and LEADING.find(word_before(text, stop)) < 0


cdef int read_marker(View text, Py_ssize_t* at) noexcept nogil:
    """Step over a list marker such as `2.`, `2.)` or `b)` and return its place in a list, or 0."""
    cdef Py_ssize_t i = at[0]
    cdef int place = 0
    if is_bullet(char_at(text, i)):
        i += 3 + (byte_at(text, i + 3) == b" ")
        at[0] = i
    if b"a" <= byte_at(text, i) <= b"h":
        place, i = 1000 + text.data[i], i + 1
    else:
        while is_ascii_digit(byte_at(text, i)) and i - at[0] < 2:
            place, i = 10 * place + text.data[i] - 48, i + 1
    if place == 0 or byte_at(text, i) not in b".)":
        return 0
    i += 1 + (text.data[i] == b"." and byte_at(text, i + 1) == b")")
    if byte_at(text, i) != b" ":
        return 0
    at[0] = i
    return place


cdef Py_ssize_t next_item(View text, Py_ssize_t mark, int place) noexcept nogil:
    """Where the marker of list item `place` starts, if it ends at `mark`; else 0."""
    cdef Py_ssize_t start = mark - word_before(text, mark).size, at = start
    if is_space(byte_at(text, start - 1)) and read_marker(text, &at) == place:
        return start
    return 0


cdef Py_ssize_t sentence_end(View text, Py_ssize_t start, bint* stopped) noexcept nogil:
    cdef Py_ssize_t end, after, at = start
    cdef int place = read_marker(text, &at)
    cdef Py_UCS4 c
    cdef Span stops
    cdef bint paragraph
    stopped[0] = False
    while True:
        while at < text.size and not NOTABLE[text.data[at]]:
            at += 1
        if at >= text.size:
            return text.size
        c = char_at(text, at)
        if place and c in ".)":
            end = next_item(text, at, place + 1)
            if end > start:
                return end
        if is_bullet(c) and at > start:
            return at
        if is_stop(c):
            stops = Span(at, at)
            while is_stop(char_at(text, stops.end)) or (
                byte_at(text, stops.end) == b" " and byte_at(text, stops.end + 1) == b"."
                and not is_ascii_letter(byte_at(text, stops.end + 2))
                and not is_ascii_digit(byte_at(text, stops.end + 2))
            ):
                stops.end += width(text.data[stops.end])
            end = stops.end
            while char_at(text, end) in "\"')]”’»」":
                end += width(text.data[end])
            after = skip_notes(text, stops.start, end)
            at = skip_gap(text, after, &paragraph)
            if paragraph or at == text.size or ends_sentence(
                part(text, start, text.size), Span(stops.start - start, stops.end - start),
                end - start, at - start,
            ) or after > end and starts_after_note(text, stops.start, at):
                stopped[0] = True
                return after
        elif c in "\n<":
            after = skip_gap(text, at, &paragraph)
            if paragraph:
                return at
            at = max(after, at + 1)
        else:
            at += width(text.data[at])


cdef int keep(View text, Span sentence, vector[Span]& found) except -1 nogil:
    """Add a sentence, trimmed. Bare punctuation joins its neighbour instead."""
    cdef Py_ssize_t at = sentence.start
    while sentence.end > at and is_space(char_at(text, previous(text, sentence.end))):
        sentence.end = previous(text, sentence.end)
    while at < sentence.end and not (is_alpha(char_at(text, at)) or is_numeric(char_at(text, at))):
        at += width(text.data[at])
    if at < sentence.end:
        found.push_back(sentence)
    elif found.size() and sentence.end > sentence.start:
        found[found.size() - 1].end = sentence.end
    return 0


cdef int find_sentences(View text, vector[Span]& found) except -1 nogil:
    """The sentences without the gaps between them. A text without words is one sentence."""
    cdef bint paragraph, stopped
    cdef Py_ssize_t end, at, first = skip_gap(text, 0, &paragraph), start = first
    found.clear()
    while start < text.size:
        end = sentence_end(text, start, &stopped)
        if not stopped:
            # Lines that never reach a stop are a list or an address, not wrapped prose.
            at = start
            while at < end:
                if text.data[at] == b"\n":
                    keep(text, Span(start, at), found)
                    start = at = min(skip_gap(text, at, &paragraph), end)
                at += 1
        keep(text, Span(start, end), found)
        start = skip_gap(text, end, &paragraph)
    if found.size():
        found[0].start = first
    else:
        found.push_back(Span(0, text.size))
    return 0


def split_sentences(str text not None):
    """Sentences, each with the gap after it, so that they join back to the text."""
    cdef Texts batch = Texts([text])
    cdef View view = batch.views[0]
    cdef vector[Span] found
    cdef size_t i
    if view.size == 0:
        return []
    with nogil:
        find_sentences(view, found)
        found[0].start = 0
        found.push_back(Span(view.size, view.size))
    return [to_str(part(view, found[i].start, found[i + 1].start)) for i in range(found.size() - 1)]


def trimmed_sentences(texts):
    """All sentences of all texts, without their gaps, and how many each text has."""
    cdef Texts batch = as_texts(texts), result = batch.sibling()
    cdef vector[Span] found
    cdef vector[size_t] counts
    cdef size_t i, j
    with nogil:
        for i in range(batch.views.size()):
            find_sentences(batch.views[i], found)
            counts.push_back(found.size())
            for j in range(found.size()):
                result.views.push_back(part(batch.views[i], found[j].start, found[j].end))
    return result, counts
