"""One gRPC stream for each site, over TLS, which carries data and never code.

The site shows its token, gets the plan, and answers with its number of rows. From then on each
message from the server is a request, and the site's next one its reply.
"""

import hmac
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from queue import Empty, SimpleQueue

import grpc

from rpdmw.errors import Error
from rpdmw.training.federated.plan import Plan
from rpdmw.training.federated.relay import Member, Relay
from rpdmw.training.federated.site import Site

SERVICE, METHOD = "rpdmw.Federation", "Visit"
SPARE_STREAMS = 16  # for sites that are being refused, or that are joining again
OPTIONS = [
    ("grpc.max_receive_message_length", -1),
    ("grpc.so_reuseport", 0),  # or two servers would share a port in silence
    # An epoch may take longer than a firewall keeps a silent connection.
    ("grpc.keepalive_time_ms", 120_000),
    ("grpc.http2.max_pings_without_data", 0),
    ("grpc.http2.min_ping_interval_without_data_ms", 60_000),
]


class _Line:
    """The server's end of a site's stream. None, in either queue, ends it."""

    def __init__(self, context: grpc.ServicerContext, timeout: int) -> None:
        self.context, self.timeout = context, timeout
        self.requests, self.replies = SimpleQueue[bytes | None](), SimpleQueue[bytes | None]()

    def close(self) -> None:
        self.requests.put(None)
        self.replies.put(None)

    def ask(self, request: bytes) -> bytes | None:
        self.requests.put(request)
        try:
            return self.replies.get(timeout=self.timeout)
        except Empty:
            self.context.cancel()
            return None


class Reception:
    """Admits the sites that know the token and accept the plan, also between rounds."""

    def __init__(self, plan: Plan, token: str, timeout: int) -> None:
        self.plan, self.token, self.timeout = plan, token.encode(), timeout
        self.relay, self.lock = Relay(parallel=True), threading.Lock()
        self.lines: list[_Line] = []

    def visit(self, replies: Iterator[bytes], context: grpc.ServicerContext) -> Iterator[bytes]:
        token = dict(context.invocation_metadata()).get("token-bin", b"")
        if not hmac.compare_digest(token, self.token):
            context.abort(grpc.StatusCode.PERMISSION_DENIED, "")
        line, members = _Line(context, self.timeout), self.relay.members
        context.add_callback(line.close)
        yield self.plan.to_json().encode()
        with suppress(StopIteration, grpc.RpcError):  # a site that objects hangs up
            rows = int(next(replies))
            with self.lock:
                if len(members) >= self.plan.sites:
                    context.abort(grpc.StatusCode.PERMISSION_DENIED, "")
                self.lines.append(line)
                members[node := len(self.lines)] = Member(rows, line.ask)
            try:
                for request in iter(line.requests.get, None):
                    yield request
                    line.replies.put(next(replies))
            finally:
                members.pop(node, None)

    def gather(self, needed: int) -> None:
        deadline = time.monotonic() + self.timeout
        while (count := len(self.relay.members)) < needed:
            if time.monotonic() > deadline:
                raise Error(f"After {self.timeout} s, {count} of {needed} sites are connected.")
            time.sleep(0.1)

    @contextmanager
    def listening(self, address: str, key: bytes, chain: bytes) -> Iterator[None]:
        """Only if the block ends well are the sites told that training has ended."""
        streams = self.plan.sites + SPARE_STREAMS
        methods = {METHOD: grpc.stream_stream_rpc_method_handler(self.visit)}
        server = grpc.server(
            ThreadPoolExecutor(streams),
            [grpc.method_handlers_generic_handler(SERVICE, methods)],
            options=OPTIONS,
            maximum_concurrent_rpcs=streams,
        )
        try:
            server.add_secure_port(address, grpc.ssl_server_credentials([(key, chain)]))
        except RuntimeError as error:
            raise Error(f"Cannot listen on {address}: {error}") from error
        server.start()
        try:
            yield
            for line in self.lines:
                line.close()
        finally:
            server.stop(grace=1).wait()


def visit(site: Site, address: str, trusted: bytes, token: str, timeout: int) -> None:
    """Answer the server's requests until it has its model."""
    replies = SimpleQueue[bytes | None]()
    try:
        with grpc.secure_channel(
            address, grpc.ssl_channel_credentials(trusted), OPTIONS
        ) as channel:
            grpc.channel_ready_future(channel).result(timeout)
            call = channel.stream_stream(f"/{SERVICE}/{METHOD}")
            requests = call(iter(replies.get, None), metadata=[("token-bin", token.encode())])
            site.accept(Plan.from_json(next(requests).decode()))
            replies.put(b"%d" % len(site.examples))
            for request in requests:
                replies.put(site.answer(request))
    except grpc.FutureTimeoutError as error:
        raise Error(
            f"No server with that certificate answered at {address} within {timeout} s. "
            "The certificate must name the host as the address does."
        ) from error
    except grpc.RpcError as error:
        causes = {
            grpc.StatusCode.PERMISSION_DENIED: "refused this site: a wrong token, or no place left",
            grpc.StatusCode.UNIMPLEMENTED: "runs another release of rpdmw. Install the same one",
        }
        cause = causes.get(error.code(), "hung up before training had ended")
        raise Error(f"The server at {address} {cause}.") from error
    finally:
        replies.put(None)
