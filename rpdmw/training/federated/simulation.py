"""`simulate`: the whole protocol in one process, on sites cut from one set of texts."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from rpdmw.errors import Error
from rpdmw.models.folder import check_output
from rpdmw.training import corpus
from rpdmw.training.federated.plan import Plan, Words, public_words, require_flower
from rpdmw.training.run import Trained


def split_sites(
    examples: Sequence[corpus.Example], sites: int, skew: float | None = None, seed: int = 0
) -> list[list[corpus.Example]]:
    """Deal each class out evenly, or in shares drawn from a Dirichlet distribution of `skew`."""
    if skew is not None and not 0 < skew < math.inf:
        raise Error(f"skew must be above 0, not {skew!r}. Smaller is more uneven; try 0.5.")
    classes = defaultdict(list)
    for example in examples:
        classes[example.label].append(example)
    draw, dealt = np.random.default_rng(seed), 0
    parts: list[list[corpus.Example]] = [[] for _ in range(sites)]
    for members in classes.values():
        if skew is None:
            places = draw.permutation(np.arange(dealt, dealt := dealt + len(members)) % sites)
        else:
            places = draw.choice(sites, len(members), p=draw.dirichlet([skew] * sites))
        for example, place in zip(members, places, strict=True):
            parts[place].append(example)
    if not all(parts):
        raise Error(f"One of the {sites} sites got no rows. Use fewer sites, or a larger skew.")
    return parts


def simulate(
    texts: Iterable[str],
    labels: Iterable[object],
    output: str | Path,
    *,
    sites: int = 5,
    skew: float | None = None,
    plain: bool = False,
    secure: bool = True,
    words: Words = None,
    device: str = "auto",
    force: bool = False,
    on_round: Callable[[dict[str, float]], None] = lambda _: None,
    **settings: Any,
) -> Trained:
    """Split the texts among `sites`, train as `serve` and `join` would, and write a model folder.

    `settings` are those of `train`. A round is one epoch at each site.
    """
    check_output(Path(output), force)
    examples, public = corpus.checked_examples(texts, labels), public_words(words)
    plan = Plan.checked(corpus.label_set(examples), sites, plain, secure, public, settings)
    parts = split_sites(examples, plan.sites, skew, plan.settings.seed)

    require_flower()
    from rpdmw.training.federated.relay import Member, Relay
    from rpdmw.training.federated.server import Server
    from rpdmw.training.federated.site import Site
    from rpdmw.training.loop import own_randomness

    relay = Relay()
    for node, part in enumerate(parts, 1):
        site = Site(part, public, secure=secure, device=device)
        site.accept(plan)
        relay.members[node] = Member(len(part), site.answer)
    # Flower rounds the weights with NumPy's global generator.
    before = np.random.get_state()
    np.random.seed(plan.settings.seed % 2**32)
    try:
        with own_randomness(site.device):
            return Server(plan, public, relay).train(Path(output), force, on_round)
    finally:
        np.random.set_state(before)
