"""Calls a route directly for a valid body. FastAPI's own way doubles the cost of a request."""

from collections.abc import Awaitable, Callable, Mapping
from typing import Any, get_type_hints

from fastapi import Response
from pydantic import TypeAdapter, ValidationError

from rpdmw.serving.asgi import App, Receive, Scope, Send, replay, route_path

Route = Callable[[Any], Awaitable[Response]]  # its one argument is named `body`


class Shortcut:
    """It stands behind the guard, which sends the whole body as one message."""

    def __init__(self, app: App, routes: Mapping[str, Route]) -> None:
        self._app = app
        self._routes = {
            path: (TypeAdapter(get_type_hints(route)["body"]), route)
            for path, route in routes.items()
        }

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") != "POST" or (found := self._routes.get(route_path(scope))) is None:
            await self._app(scope, receive, send)
            return
        (schema, route), message = found, await receive()
        try:
            body = schema.validate_json(message["body"])
        except ValidationError:  # FastAPI words the refusal, or reads a rarer encoding
            await self._app(scope, replay([message], receive), send)
        else:
            await (await route(body))(scope, receive, send)
