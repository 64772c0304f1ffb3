"""`serve` and `join`: the server and the sites as processes, over Flower's gRPC with TLS."""

import contextlib
import hmac
import itertools
import ssl
import time
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rpdmw.errors import Error
from rpdmw.limits import checked_count
from rpdmw.models.folder import check_output
from rpdmw.training import corpus
from rpdmw.training.federated.plan import Plan, Words, public_words, require_flower
from rpdmw.training.run import Trained

if TYPE_CHECKING:
    from flwr.server.client_proxy import ClientProxy

ADDRESS = "127.0.0.1:9092"
MIN_TOKEN = 16
GREETING_SECONDS = 30
MAX_SECONDS = 7 * 24 * 3600


def _check(address: str, token: str, timeout: int) -> None:
    host, _, port = address.rpartition(":")
    if not (host and port.isdecimal() and 0 < int(port) < 2**16):
        raise Error(f"Expected an address such as {ADDRESS}, not {address!r}.")
    if len(token) < MIN_TOKEN:
        raise Error(f"The token needs {MIN_TOKEN} characters. Make one: openssl rand -hex 32")
    checked_count("timeout", timeout, 1, MAX_SECONDS)


class _Reception:
    """Admits the sites that know the token and accept the plan, also between rounds."""

    def __init__(self, plan: Plan, token: str, timeout: int) -> None:
        from flwr.server.client_manager import SimpleClientManager

        from rpdmw.training.federated.relay import Relay

        self.plan, self.token, self.timeout = plan, token.encode(), timeout
        self.connections, self.relay = SimpleClientManager(), Relay(parallel=True)
        self.nodes: dict[str, int] = {}
        self.numbers = itertools.count(1)

    def gather(self, needed: int) -> None:
        deadline, members = time.monotonic() + self.timeout, self.relay.members
        while True:
            connected = dict(self.connections.all())
            for gone in self.nodes.keys() - connected.keys():
                members.pop(self.nodes.pop(gone), None)
            for new in connected.keys() - self.nodes.keys():
                self.nodes[new] = next(self.numbers)
                self._greet(connected[new], self.nodes[new])
            if len(members) >= needed:
                return
            if time.monotonic() > deadline:
                raise Error(
                    f"After {self.timeout} s, {len(members)} sites are connected, and training "
                    f"needs {needed}."
                )
            time.sleep(0.1)

    def _greet(self, site: "ClientProxy", node: int) -> None:
        from flwr.common import GetPropertiesIns
        from flwr.server.superlink.fleet.grpc_bidi.grpc_bridge import GrpcBridgeClosed

        from rpdmw.training.federated.relay import Member

        def ask(**config: Any) -> Mapping[str, Any]:
            return site.get_properties(GetPropertiesIns(config), GREETING_SECONDS, None).properties

        members = self.relay.members
        with contextlib.suppress(GrpcBridgeClosed):  # a site that objects hangs up
            known = hmac.compare_digest(str(ask().get("token")).encode(), self.token)
            if known and len(members) < self.plan.sites:
                rows = ask(plan=self.plan.to_json())["rows"]
                members[node] = Member(rows, partial(site.fit, timeout=self.timeout, group_id=None))
            else:
                ask(plan="")

    def dismiss(self) -> None:
        from flwr.common import ReconnectIns
        from flwr.server.superlink.fleet.grpc_bidi.grpc_bridge import GrpcBridgeClosed

        for name, site in dict(self.connections.all()).items():
            if self.nodes.get(name) in self.relay.members:
                with contextlib.suppress(GrpcBridgeClosed):
                    site.reconnect(ReconnectIns(None), GREETING_SECONDS, None)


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
    from flwr.server.superlink.fleet.grpc_bidi.grpc_server import start_grpc_server

    from rpdmw.training.federated.server import Server

    reception = _Reception(plan, token, timeout)
    try:
        listener = start_grpc_server(
            reception.connections, address, certificates=(chain, chain, private)
        )
    except (SystemExit, RuntimeError) as error:  # Flower exits if the port is taken
        raise Error(f"Cannot listen on {address}: {error}") from error
    try:
        server = Server(plan, public, reception.relay, reception.gather)
        trained = server.train(Path(output), force, on_round)
        reception.dismiss()
    finally:
        listener.stop(grace=1).wait()
    return trained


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
    import grpc
    from flwr.compat.client.app import start_client_internal

    from rpdmw.training.federated.site import Site

    site = Site(examples, public, secure=secure, token=token, label_map=label_map, device=device)
    try:
        with grpc.secure_channel(address, grpc.ssl_channel_credentials(trusted)) as channel:
            grpc.channel_ready_future(channel).result(timeout)
        start_client_internal(
            server_address=address, node_config={}, client=site, root_certificates=trusted
        )
    except grpc.FutureTimeoutError as error:
        raise Error(
            f"No server with that certificate answered at {address} within {timeout} s. "
            "The certificate must name the host as the address does."
        ) from error
    except (grpc.RpcError, StopIteration) as error:
        raise Error(f"The server at {address} hung up before training had ended.") from error
