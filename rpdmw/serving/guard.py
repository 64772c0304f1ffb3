"""What every request passes first: who may ask, how much they may send, and the counting."""

import asyncio
import hmac
import ipaddress
import time
from collections.abc import Collection
from functools import lru_cache

from rpdmw.serving import asgi
from rpdmw.serving.asgi import App, Message, Receive, Refusal, Scope, Send
from rpdmw.serving.monitor import Monitor

BODY_SECONDS = 30
HELD_BYTES = 128 << 20  # of the bodies of all requests in progress
_ALWAYS_ADMITTED_BYTES = 64 << 10  # so that large uploads cannot crowd out ordinary requests
_OPEN_PAGES = ("/", "/health")


@lru_cache(maxsize=64)
def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def _names_loopback(authority: bytes) -> bool:
    host = authority.decode("latin-1")
    return is_loopback(host[1:].partition("]")[0] if host[:1] == "[" else host.partition(":")[0])


def _check_local(scope: Scope, headers: dict[bytes, bytes]) -> None:
    """Without a key, the only protection is that the caller is a program on this machine."""
    address, port = scope.get("server") or ("", 0)
    # Another site's name can be made to resolve to loopback, so the name counts too.
    if not _names_loopback(headers.get(b"host", b"")) or not (port is None or is_loopback(address)):
        raise Refusal(403, "Without an API key this server answers only as localhost.")
    origin, site = headers.get(b"origin"), headers.get(b"sec-fetch-site")
    # Behind a proxy on this machine, only the browser can tell that the page is our own.
    is_own = (
        origin is None
        or origin == b"http://" + headers[b"host"]
        or (site == b"same-origin" and _names_loopback(origin.partition(b"://")[2]))
    )
    is_page = headers.get(b"sec-fetch-dest") == b"document"
    if not is_own or (site in (b"cross-site", b"same-site") and not is_page):
        raise Refusal(403, "Without an API key, pages of other sites may not use this server.")


class Guard:
    def __init__(
        self, app: App, *, api_key: str | None, monitor: Monitor, paths: Collection[str]
    ) -> None:
        self._app = app
        self._key = api_key.encode() if api_key else None
        self._monitor = monitor
        self._paths = paths
        self._held_bytes = 0

    def _admit(self, scope: Scope) -> None:
        headers = dict(scope["headers"])
        if self._key is None:
            _check_local(scope, headers)
        elif scope["method"] not in ("GET", "HEAD") or asgi.route_path(scope) not in _OPEN_PAGES:
            scheme, _, token = headers.get(b"authorization", b"").partition(b" ")
            given = token if scheme.lower() == b"bearer" else headers.get(b"x-api-key", b"")
            if not hmac.compare_digest(given, self._key):
                raise Refusal(401, "Send the API key as 'Authorization: Bearer KEY'.")
        if int(headers.get(b"content-length", 0)) > asgi.MAX_BODY_BYTES:
            raise asgi.too_large(asgi.MAX_BODY_BYTES)
        media_type = headers.get(b"content-type", b"").partition(b";")[0].strip().lower()
        if scope["method"] == "POST" and media_type != b"application/json":
            raise Refusal(415, "Send JSON, with the header 'Content-Type: application/json'.")

    async def _read(self, receive: Receive, body: bytearray) -> bool:
        """Fill `body`. False if the client left first."""
        try:
            async with asyncio.timeout(BODY_SECONDS):
                while (message := await receive())["type"] == "http.request":
                    body += message.get("body", b"")
                    self._held_bytes += len(message.get("body", b""))
                    if len(body) > asgi.MAX_BODY_BYTES:
                        raise asgi.too_large(asgi.MAX_BODY_BYTES)
                    if self._held_bytes > HELD_BYTES and len(body) > _ALWAYS_ADMITTED_BYTES:
                        raise Refusal(503, "Too many large requests are in progress.")
                    if not message.get("more_body"):
                        return True
        except TimeoutError:
            raise Refusal(408, f"The body took over {BODY_SECONDS} s to arrive.") from None
        return False

    async def _answer(self, scope: Scope, body: bytes, receive: Receive, send: Send) -> None:
        """Run the app, and cancel it if the client leaves before the answer has begun."""
        patience = asyncio.timeout(None)

        async def watch() -> None:
            if (await receive())["type"] == "http.disconnect":
                patience.reschedule(0)

        async def sending(message: Message) -> None:
            watcher.cancel()
            await send(message)

        watcher = asyncio.create_task(watch())
        try:
            async with patience:
                await self._app(
                    scope, asgi.replay([{"type": "http.request", "body": body}], receive), sending
                )
        except TimeoutError:
            raise Refusal(499, "The client left.") from None
        finally:
            watcher.cancel()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        start, body, path = time.perf_counter(), bytearray(), asgi.route_path(scope)

        async def counting(message: Message) -> None:
            if message["type"] == "http.response.start":
                known = path if path in self._paths else "other"
                self._monitor.request(known, message["status"], time.perf_counter() - start)
            await send(message)

        try:
            self._admit(scope)
            if await self._read(receive, body):
                await self._answer(scope, bytes(body), receive, counting)
        except Refusal as refusal:
            await refusal(scope, receive, counting)
        finally:
            self._held_bytes -= len(body)
