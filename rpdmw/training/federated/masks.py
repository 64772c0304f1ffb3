"""Masks for SecAgg+ from a cipher, in place of Flower's own.

Flower folds each secret to 32 bits and seeds a Mersenne Twister with it. Most of an update is
predictable, so a server could search those seeds and take the masks off.
"""

import math
from hashlib import sha256
from importlib import import_module

import numpy as np
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from numpy.typing import NDArray

from rpdmw.errors import Error

MODULUS = 2**32
USERS = (
    "flwr.client.mod.secure_aggregation.secaggplus_mod",
    "flwr.server.workflow.secure_aggregation.secaggplus_workflow",
)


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


def strengthen() -> None:
    for name in USERS:
        names = vars(import_module(name))
        if "pseudo_rand_gen" not in names:
            raise Error('This release of Flower draws masks another way. Install ".[federated]".')
        names["pseudo_rand_gen"] = expand
