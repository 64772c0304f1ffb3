"""`serve` and `join`: the server and the sites as processes, on different machines."""

import ssl
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from rpdmw.errors import Error
from rpdmw.limits import checked_count
from rpdmw.models.folder import check_output
from rpdmw.training import corpus
from rpdmw.training.federated.plan import Plan, Words, public_words, require_flower
from rpdmw.training.run import Trained

ADDRESS = "127.0.0.1:9092"
MIN_TOKEN = 16
MAX_SECONDS = 7 * 24 * 3600


def _check(address: str, token: str, timeout: int) -> None:
    host, _, port = address.rpartition(":")
    if not (host and port.isdecimal() and 0 < int(port) < 2**16):
        raise Error(f"Expected an address such as {ADDRESS}, not {address!r}.")
    if len(token) < MIN_TOKEN:
        raise Error(f"The token needs {MIN_TOKEN} characters. Make one: openssl rand -hex 32")
    checked_count("timeout", timeout, 1, MAX_SECONDS)


def serve(
    labels: Iterable[object],
    output: str | Path,
    *,
    sites: int,
    certificate: str | Path,
    key: str | Path,
    token: str,
    address: str = ADDRESS,
    timeout: int = 3600,
    plain: bool = False,
    secure: bool = True,
    words: Words = None,
    force: bool = False,
    on_round: Callable[[dict[str, float]], None] = lambda _: None,
    **settings: Any,
) -> Trained:
    """Wait for `sites` to `join`, train with them, and write a model folder.

    A site that is silent for `timeout` seconds is dropped. Training goes on while most remain.
    """
    _check(address, token, timeout)
    check_output(Path(output), force)
    public = public_words(words)
    plan = Plan.checked(labels, sites, plain, secure, public, settings)
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(certificate, key, password="")
        chain, private = Path(certificate).read_bytes(), Path(key).read_bytes()
    except OSError as error:
        raise Error(f"{certificate} and {key} are no certificate and its key: {error}") from error

    require_flower()
    from rpdmw.training.federated.server import Server
    from rpdmw.training.federated.transport import Reception

    reception = Reception(plan, token, timeout)
    with reception.listening(address, private, chain):
        server = Server(plan, public, reception.relay, reception.gather)
        return server.train(Path(output), force, on_round)


def join(
    texts: Iterable[str],
    labels: Iterable[object],
    *,
    certificate: str | Path,
    token: str,
    address: str = ADDRESS,
    timeout: int = 60,
    secure: bool = True,
    words: Words = None,
    label_map: Mapping[str, str] | None = None,
    device: str = "auto",
) -> None:
    """Train as one site until the server has its model.

    `certificate` is the server's, or that of the authority that signed it.
    """
    _check(address, token, timeout)
    examples, public = corpus.checked_examples(texts, labels), public_words(words)
    try:
        ssl.create_default_context(cafile=certificate)
        trusted = Path(certificate).read_bytes()
    except OSError as error:
        raise Error(f"{certificate} is no certificate in PEM format: {error}") from error

    require_flower()
    from rpdmw.training.federated.site import Site
    from rpdmw.training.federated.transport import visit

    site = Site(examples, public, secure=secure, label_map=label_map, device=device)
    visit(site, address, trusted, token, timeout)
