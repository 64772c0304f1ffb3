"""ASGI middleware that repairs named JSON fields before an existing app reads them."""

import asyncio
import json
import re
from collections.abc import Collection, Iterable, Iterator

from rpdmw.errors import Error
from rpdmw.perturb import repair
from rpdmw.serving.asgi import (
    MAX_BODY_BYTES,
    App,
    Message,
    Receive,
    Refusal,
    Scope,
    Send,
    replay,
    too_large,
)

_TOKEN = re.compile(r'(?P<string>"(?:[^"\\]++|\\.)*+")(?P<colon>\s*+:)?|[{}]')
_LEADING = b" \t\r\n\x00\xef\xbb\xbf\xfe\xff"  # space, and the byte-order marks of JSON's encodings
_INLINE_BYTES = 4096  # below this, a repair is quicker than the hop to a thread


def _strings_at(document: str, fields: Collection[tuple[str, ...]]) -> Iterator[re.Match[str]]:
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
            yield token


class RepairMiddleware:
    """Repairs the strings under `fields`, such as "text" or "messages.content".

    Every other byte reaches the app as it was sent. `paths` limits it to those request paths.
    """

    def __init__(
        self,
        app: App,
        fields: Iterable[str] = ("text", "texts"),
        *,
        paths: Iterable[str] | None = None,
        max_body_bytes: int = MAX_BODY_BYTES,
    ) -> None:
        self._app = app
        self._fields = {tuple(field.split(".")) for field in _many(fields)}
        if not self._fields:
            raise Error("RepairMiddleware needs at least one field to repair.")
        self._paths = None if paths is None else set(_many(paths))
        self._limit = max_body_bytes
        repair(["This first text loads the word tables."])

    def _repaired(self, body: bytes) -> bytes:
        """Strings are replaced in place: parsing and dumping would rewrite numbers and keys."""
        encoding = json.detect_encoding(body)
        try:
            document = body.decode(encoding, "surrogatepass")
            json.loads(document, parse_int=len, strict=False)
        except ValueError:
            return body
        except RecursionError:
            raise Refusal(400, "The JSON is nested too deeply.") from None
        tokens = list(_strings_at(document, self._fields))
        texts = [json.loads(token[0], strict=False) for token in tokens]
        try:
            repaired = repair(texts)
        except Error as error:
            raise Refusal(413, str(error)) from None
        pieces, done = [], 0
        for token, before, after in zip(tokens, texts, repaired, strict=True):
            if after != before:
                pieces += [document[done : token.start()], json.dumps(after)]
                done = token.end()
        if not pieces:
            return body
        return "".join([*pieces, document[done:]]).encode(encoding, "surrogatepass")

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
                raise too_large(self._limit)
            if not message.get("more_body"):
                return messages, bool(first)

    async def _prepare(self, scope: Scope, receive: Receive) -> tuple[Scope, list[Message]]:
        messages, is_json = await self._read_ahead(receive)
        if not is_json:
            return scope, messages
        body = b"".join(message.get("body", b"") for message in messages)
        is_small = len(body) <= _INLINE_BYTES
        new = self._repaired(body) if is_small else await asyncio.to_thread(self._repaired, body)
        if new is body:
            return scope, messages
        headers = [
            (name, b"%d" % len(new) if name == b"content-length" else value)
            for name, value in scope["headers"]
        ]
        return {**scope, "headers": headers}, [{"type": "http.request", "body": new}]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or not (self._paths is None or scope["path"] in self._paths):
            await self._app(scope, receive, send)
            return
        try:
            scope, messages = await self._prepare(scope, receive)
        except Refusal as refusal:
            await refusal(scope, receive, send)
        else:
            await self._app(scope, replay(messages, receive), send)


def _many(names: Iterable[str]) -> Iterable[str]:
    return [names] if isinstance(names, str) else names
