"""Batches of strings as UTF-8 views, so that engine steps pass them on without the GIL."""

from collections.abc import Sequence

from cpython.unicode cimport PyUnicode_AsEncodedString, PyUnicode_DecodeUTF8

cdef extern from "Python.h":
    bint PyUnicode_IS_ASCII(object)
    const char* PyUnicode_AsUTF8AndSize(object, Py_ssize_t*) except NULL


cdef class Texts:
    """An immutable sequence of strings. An item becomes a `str` only when it is read."""

    def __cinit__(self, texts=()):
        cdef View view
        self.owners = []
        for text in texts:
            if not isinstance(text, str):
                raise TypeError(f"expected str, got {type(text).__name__}")
            if PyUnicode_IS_ASCII(text):
                view.data = <const uint8_t*>PyUnicode_AsUTF8AndSize(text, &view.size)
            else:
                text = PyUnicode_AsEncodedString(text, "utf-8", "surrogatepass")
                view = View(<const uint8_t*><bytes>text, len(<bytes>text))
            self.owners.append(text)
            self.views.push_back(view)

    cdef Texts sibling(self):
        """An empty batch whose views may point into this one."""
        cdef Texts result = Texts()
        result.owners.append(self)
        return result

    def __len__(self):
        return self.views.size()

    def __getitem__(self, index):
        position = range(self.views.size())[index]
        if isinstance(position, range):
            return self.take(position)
        return to_str(self.views[<size_t>position])

    def __iter__(self):
        return iter([to_str(view) for view in self.views])

    def __reduce__(self):
        return Texts, (list(self),)

    def take(self, positions):
        cdef Texts result = self.sibling()
        cdef size_t position
        for position in positions:
            result.views.push_back(self.views.at(position))
        return result

    def groups(self, Py_ssize_t size):
        """The strings, in lists of `size`."""
        cdef Py_ssize_t start, i
        if size < 1 or self.views.size() % size:
            raise ValueError("the batch does not divide into groups of this size")
        return [
            [to_str(self.views[start * size + i]) for i in range(size)]
            for start in range(<Py_ssize_t>self.views.size() // size)
        ]

    def sizes(self):
        return [view.size for view in self.views]

    @property
    def nbytes(self):
        cdef Py_ssize_t total = 0
        for view in self.views:
            total += view.size
        return total

    def shards(self, Py_ssize_t count):
        """At most `count` runs of texts with about equal bytes, each with its first position."""
        cdef Py_ssize_t i, filled = 0, share = self.nbytes // max(count, 1) + 1
        cdef Texts shard = self.sibling()
        result = [(0, shard)]
        for i in range(<Py_ssize_t>self.views.size()):
            if filled >= share:
                filled, shard = 0, self.sibling()
                result.append((i, shard))
            shard.views.push_back(self.views[i])
            filled += self.views[i].size
        return result

    @staticmethod
    def join(batches):
        cdef Texts batch, result = Texts()
        for batch in batches:
            if batch is None:
                raise TypeError("expected Texts, got None")
            result.owners.append(batch)
            result.views.insert(result.views.end(), batch.views.begin(), batch.views.end())
        return result


Sequence.register(Texts)


cdef class Writer:
    """Collects new texts: append to `data`, and push its size to `ends` after each."""

    cdef Texts finish(self):
        cdef Texts result = Texts()
        cdef size_t start = 0, end
        result.owners.append(self)
        result.views.reserve(self.ends.size())
        for end in self.ends:
            result.views.push_back(part(view_of(self.data), start, end))
            start = end
        return result


cdef Texts as_texts(object texts):
    return texts if isinstance(texts, Texts) else Texts(texts)


cdef str to_str(View text):
    return PyUnicode_DecodeUTF8(<const char*>text.data, text.size, "surrogatepass")
