"""The secret behind every random draw."""

import hashlib
import os
from numbers import Integral

from rpdmw.errors import Error

Seed = int | str | bytes | None
SECRET_BYTES = 16


def make_secret(seed: Seed) -> bytes:
    """7 and "7" give the same secret, so Python, files and the command line agree."""
    if seed is None:
        return os.urandom(SECRET_BYTES)
    if isinstance(seed, Integral):
        seed = str(int(seed))
    if isinstance(seed, str):
        seed = seed.encode("utf-8", "surrogatepass")
    if not isinstance(seed, bytes):
        raise Error(f"seed must be a whole number or a string, not a {type(seed).__name__}.")
    return hashlib.blake2b(seed, digest_size=SECRET_BYTES).digest()
