# What a Python plugin sees of one word.

cdef enum:
    CONTEXT_BYTES = 400  # bounded, so that a long text costs no more a site than a short one


@cython.final
@cython.no_gc
cdef class Site:
    """A word drawn for editing, its context, and random draws of its own."""

    cdef Texts owner
    cdef View whole
    cdef Span span
    cdef uint64_t stream

    def __init__(self):
        raise TypeError("sites are made by the engine")

    @property
    def word(self):
        return to_str(part(self.whole, self.span.start, self.span.end))

    @property
    def before(self):
        """The unedited text before the word, up to about 400 bytes."""
        cdef Py_ssize_t start = self.span.start - CONTEXT_BYTES
        start = previous(self.whole, start) if start > 0 else 0
        return to_str(part(self.whole, start, self.span.start))

    @property
    def after(self):
        """The unedited text after the word, up to about 400 bytes."""
        cdef Py_ssize_t end = self.span.end
        while end < min(self.whole.size, self.span.end + CONTEXT_BYTES):
            end += width(self.whole.data[end])
        return to_str(part(self.whole, self.span.end, end))

    def random(self):
        """The next number in [0, 1)."""
        return draw_fraction(&self.stream)

    def choice(self, options):
        if not len(options):
            raise IndexError("cannot choose from an empty sequence")
        return options[draw_below(&self.stream, len(options))]

    def __repr__(self):
        return f"Site({self.word!r})"
