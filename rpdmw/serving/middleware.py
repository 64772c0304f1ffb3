"""ASGI middleware that repairs named JSON fields before an existing app reads them."""

import json
import re
from collections.abc import Collection, Iterable, Iterator
from typing import Any

from rpdmw.cancellation import in_thread
from rpdmw.errors import Crash, Error
from rpdmw.hooks import listed
from rpdmw.perturb.changes import applied
from rpdmw.serving import asgi
from rpdmw.serving.asgi import App, Message, Receive, Refusal, Scope, Send
from rpdmw.serving.findings import Finding, Inspector

_TOKEN = re.compile(r'(?P<string>"(?:[^"\\]++|\\.)*+")(?P<colon>\s*+:)?|[{}]')
_LEADING = b" \t\r\n\x00\xef\xbb\xbf\xfe\xff"  # space, and the byte-order marks of JSON's encodings
_INLINE_BYTES = 4096  # below this, a repair is quicker than the hop to a thread
# In OpenAI's and Anthropic's requests these hold a string, or an array of parts with a "text".
_HOLDERS_OF_PARTS = ("content", "input", "system")


def _strings_at(
    document: str, fields: Collection[tuple[str, ...]]
) -> Iterator[tuple[str, re.Match[str]]]:
    """The string values of valid JSON whose keys spell one of `fields`. Arrays add no key."""
    keys: list[str] = []
    depth = max(map(len, fields))
    for token in _TOKEN.finditer(document):
        if token[0] == "{":
            keys.append("")
        elif token[0] == "}":
            keys.pop()
        elif len(keys) > depth:
            continue
        elif token["colon"]:
            keys[-1] = json.loads(token["string"], strict=False)
        elif tuple(keys) in fields:
            yield ".".join(keys), token


class RepairMiddleware:
    """Repairs the strings under `fields`, such as "text" or "messages.content".

    Every other byte reaches the app as it was sent. `paths` limits it to those routes.
    `settings` are those of repair, and `config` names a TOML file that holds them. In
    `request.state.rpdmw` the app finds a `Finding` for each string that changed or hid a text.
    """

    def __init__(
        self,
        app: App,
        fields: Iterable[str] = ("text", "texts"),
        *,
        paths: Iterable[str] | None = None,
        max_body_bytes: int = asgi.MAX_BODY_BYTES,
        **settings: Any,
    ) -> None:
        self._app = app
        self._fields = {tuple(field.split(".")) for field in listed(fields)}
        if not self._fields:
            raise Error("RepairMiddleware needs at least one field to repair.")
        self._fields |= {(*keys, "text") for keys in self._fields if keys[-1] in _HOLDERS_OF_PARTS}
        self._paths = None if paths is None else list(map(_route_pattern, listed(paths)))
        self._limit = max_body_bytes
        self._inspector = Inspector(**settings)

    def _covers(self, scope: Scope) -> bool:
        """A path may be named with all of a proxy's or a mount's prefix, its end, or none of it."""
        if self._paths is None:
            return True
        # FastAPI puts its own root_path in the scope only once the request is inside it.
        root = getattr(self._app, "root_path", "") or scope.get("root_path", "")
        route = asgi.route_path({"path": scope["path"], "root_path": root}).strip("/")
        prefix = root.strip("/").split("/")
        names = ["/".join([*prefix[start:], route]).strip("/") for start in range(len(prefix) + 1)]
        return any(path.fullmatch(name) for path in self._paths for name in names)

    def _repaired(self, body: bytes) -> tuple[bytes, list[Finding]]:
        """Strings are replaced in place: parsing and dumping would rewrite numbers and keys."""
        encoding = json.detect_encoding(body)
        try:
            document = body.decode(encoding, "surrogatepass")
            json.loads(document, parse_int=len, strict=False)
        except ValueError:
            return body, []
        except RecursionError:
            raise Refusal(400, "The JSON is nested too deeply.") from None
        strings = list(_strings_at(document, self._fields))
        texts = [json.loads(token[0], strict=False) for _, token in strings]
        try:
            findings = self._inspector.findings([field for field, _ in strings], texts)
        except Crash:
            raise  # the app's fault, not the client's
        except Error as error:
            raise Refusal(413, str(error)) from None
        changes = [
            (*strings[row][1].span(), json.dumps(finding.text))
            for row, finding in findings.items()
            if finding.changes
        ]
        if changes:
            body = applied(document, changes).encode(encoding, "surrogatepass")
        return body, list(findings.values())

    async def _read_ahead(self, receive: Receive) -> tuple[list[Message], bool]:
        """The messages read, and whether they are a whole body that starts as JSON does.

        The content type is no guide: many apps ignore it, so an attacker could just mislabel.
        """
        messages: list[Message] = []
        size, first = 0, b""
        while True:
            messages.append(message := await receive())
            chunk = message.get("body", b"")
            first = first or chunk.lstrip(_LEADING)[:1]
            if message["type"] != "http.request" or first not in (b"", b"{", b"["):
                return messages, False
            size += len(chunk)
            if size > self._limit:  # passing it on would let padding switch the repair off
                raise asgi.too_large(self._limit)
            if not message.get("more_body"):
                return messages, bool(first)

    async def _prepare(self, scope: Scope, receive: Receive) -> list[Message]:
        messages, is_json = await self._read_ahead(receive)
        if not is_json:
            return messages
        body = b"".join(message.get("body", b"") for message in messages)
        is_small = len(body) <= _INLINE_BYTES
        new, findings = self._repaired(body) if is_small else await in_thread(self._repaired, body)
        scope["rpdmw"] += findings
        if new is body:
            return messages
        # In place, since outer middleware reads there what the router adds.
        scope["headers"] = [
            (name, b"%d" % len(new) if name == b"content-length" else value)
            for name, value in scope["headers"]
        ]
        return [{"type": "http.request", "body": new}]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            # Hypercorn has one state for a connection's requests, and from HTTP/2 on they overlap.
            if not scope.get("http_version", "1").startswith("1"):
                scope["state"] = dict(scope.get("state", {}))
            scope.setdefault("state", {})["rpdmw"] = scope.setdefault("rpdmw", [])
        if scope["type"] != "http" or not self._covers(scope):
            await self._app(scope, receive, send)
            return
        try:
            messages = await self._prepare(scope, receive)
        except Refusal as refusal:
            await refusal(scope, receive, send)
        else:
            await self._app(scope, asgi.replay(messages, receive), send)


def _route_pattern(path: str) -> re.Pattern[str]:
    """A route as the app spells it, such as /chats/{id} or /files/{name:path}."""
    pattern = re.sub(r"\\{\w+:path\\}", ".*", re.escape(path.strip("/")))
    return re.compile(re.sub(r"\\{[\w:]+\\}", "[^/]+", pattern), re.DOTALL)
