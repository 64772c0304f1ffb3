"""Masks for SecAgg+ from a cipher, in place of Flower's own.

Flower folds each secret to 32 bits and seeds a Mersenne Twister with it. Most of an update is
predictable, so a server could search those seeds and take the masks off.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from importlib import import_module
from unittest.mock import patch

import numpy as np
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from numpy.typing import NDArray

from rpdmw.errors import Error

MODULUS = 2**32
SITE = "flwr.client.mod.secure_aggregation.secaggplus_mod"
SERVER = "flwr.server.workflow.secure_aggregation.secaggplus_workflow"


def expand(secret: bytes, modulus: int, shapes: list[tuple[int, ...]]) -> list[NDArray[np.int64]]:
    """The key stream of AES-256 as arrays. A secret serves one round, so the counter is fixed."""
    if modulus != MODULUS:
        raise Error(f"The server asks for masks below {modulus}, which could hide too little.")
    stream = Cipher(algorithms.AES256(sha256(secret).digest()), modes.CTR(bytes(16))).encryptor()
    masks = (stream.update(bytes(4 * math.prod(shape))) for shape in shapes)
    return [
        np.frombuffer(mask, "<u4").astype(np.int64).reshape(shape)
        for mask, shape in zip(masks, shapes, strict=True)
    ]


@contextmanager
def strong_masks(module: str) -> Iterator[None]:
    """Fails if a release of Flower has moved its generator, so the weak one never runs unseen."""
    with patch.object(import_module(module), "pseudo_rand_gen", expand):
        yield
