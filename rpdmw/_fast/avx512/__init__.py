"""A transformer's arithmetic for x86 CPUs with AVX-512 VNNI.

The modules here are compiled for those instructions: import them only if `is_available()`.
"""

from importlib.util import find_spec

from numpy._core._multiarray_umath import __cpu_features__

FEATURES = ("AVX512F", "AVX512BW", "AVX512DQ", "AVX512VL", "AVX512VNNI", "FMA3")
COLUMNS = 64  # the sizes of linear layers must be multiples of this
HEAD_COLUMNS = 8  # and that of an attention head, of this


def is_available() -> bool:
    return all(map(__cpu_features__.get, FEATURES)) and bool(find_spec(f"{__name__}.linear"))
