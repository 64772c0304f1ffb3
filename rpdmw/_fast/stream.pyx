"""Keys for the random stream in stream.pxd."""

from libcpp.vector cimport vector

from rpdmw._fast.text cimport Texts, as_texts


def stream_keys(bytes secret not None, texts, counts):
    """`counts[i]` independent keys for text i, which depend on the secret and that text alone."""
    cdef Secret key = read_secret(secret)
    cdef Texts batch = as_texts(texts)
    cdef vector[size_t] wanted = counts
    cdef vector[uint64_t] keys
    cdef uint64_t root
    cdef size_t i, j
    if wanted.size() != batch.views.size():
        raise ValueError("one count a text is needed")
    with nogil:
        for i in range(wanted.size()):
            root = content_key(key, batch.views[i], False)
            for j in range(wanted[i]):
                keys.push_back(branch(root, j))
    return keys
