"""The bits of ASGI that the server's guard and the middleware share."""

import json
from collections import deque
from collections.abc import Awaitable, Callable, Iterable, MutableMapping
from typing import Any

Scope = MutableMapping[str, Any]
Message = MutableMapping[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]
App = Callable[[Scope, Receive, Send], Awaitable[None]]

MAX_BODY_BYTES = 16 << 20


class Refusal(Exception):
    """A request that is answered with an error status. It is an ASGI app that sends it."""

    def __init__(self, status: int, detail: str) -> None:
        super().__init__(detail)
        self.status = status

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        content: dict[str, Any] = {"detail": str(self)}
        if route_path(scope).startswith("/v1/"):  # where OpenAI's clients look for it
            kind = "server_error" if self.status >= 500 else "invalid_request_error"
            content["error"] = {"message": str(self), "type": kind, "param": None, "code": None}
        body = json.dumps(content).encode()
        headers = [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(body))]
        if self.status == 503:
            headers.append((b"retry-after", b"1"))
        elif self.status == 401:
            headers.append((b"www-authenticate", b"Bearer"))
        await send({"type": "http.response.start", "status": self.status, "headers": headers})
        await send({"type": "http.response.body", "body": body})


def route_path(scope: Scope) -> str:
    """The path as the app's own routes spell it, without a proxy's or a mount's prefix."""
    root = scope.get("root_path", "").rstrip("/")
    path: str = scope["path"]
    return (path.removeprefix(root) or "/") if f"{path}/".startswith(f"{root}/") else path


def too_large(limit: int) -> Refusal:
    return Refusal(413, f"The request body is over the limit of {limit:,} bytes.")


def replay(messages: Iterable[Message], receive: Receive) -> Receive:
    """A `receive` that first hands over `messages`, which were read ahead."""
    pending = deque(messages)

    async def again() -> Message:
        return pending.popleft() if pending else await receive()

    return again
