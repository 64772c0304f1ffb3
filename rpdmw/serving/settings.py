"""How a server treats its callers."""

import secrets
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Settings:
    api_key: str | None = field(default=None, repr=False)  # without one, only loopback is served
    labels_only: bool = False
    playground: bool = False
    queue: int = 256  # ordinary requests that may run or wait, in each worker
    # Variants reveal the draws, so whatever shows them has a secret unrelated to the defence's.
    public_seed: bytes = field(default_factory=secrets.token_bytes, repr=False)
