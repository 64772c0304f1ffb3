"""The page at /, and the one route that it calls."""

import secrets
from dataclasses import asdict
from functools import partial
from importlib.resources import files
from typing import Any

from fastapi import FastAPI, Response
from pydantic import BaseModel, Field

from rpdmw.defense import Defense
from rpdmw.evaluation.attack import attack
from rpdmw.serving.batching import Lane
from rpdmw.serving.schemas import json_response

MAX_CHARACTERS = 3_000
ATTACK_KINDS = ("typo", "unicode", "synonym")
ATTACK_QUERIES = 300
_WAITING_VISITORS = 4


class Trial(BaseModel):
    text: str = Field(max_length=MAX_CHARACTERS)
    attack: bool = Field(False, description="first attack the bare model with this text")


def _try(defense: Defense, attacks: bool, texts: list[str]) -> list[dict[str, Any]]:
    (text,) = texts
    bare = defense.replace(method="none", abstain_below=None)
    search = None
    if attacks:
        label = bare.predict([text])[0].label
        (result,) = attack(
            bare, [text], [label], ATTACK_KINDS, queries=ATTACK_QUERIES, least_edits=3
        ).examples
        text, search = result.text, {"label": label, "queries": result.queries}
    answers = {"method": defense.method, "bare": asdict(bare.predict([text])[0])}
    return [asdict(defense.explain(text)) | answers | {"text": text, "attack": search}]


def add_routes(app: FastAPI, defense: Defense) -> None:
    """`defense` shows its variants here, so it must not share a secret with /predict."""
    lane = Lane(_WAITING_VISITORS)
    app.state.lanes.append(lane)
    html = files(__package__).joinpath("playground.html").read_text(encoding="utf-8")

    @app.get("/", include_in_schema=False)
    async def page() -> Response:
        nonce = secrets.token_urlsafe()
        policy = (
            f"default-src 'none'; script-src 'nonce-{nonce}'; style-src 'nonce-{nonce}'; "
            "connect-src 'self'; img-src data:; frame-ancestors 'none'; form-action 'none'"
        )
        headers = {"Content-Security-Policy": policy}
        return Response(html.replace("NONCE", nonce), media_type="text/html", headers=headers)

    @app.post("/playground", responses={200: {"content": {"application/json": {}}}})
    async def playground(body: Trial) -> Response:
        """The bare and the defended answer for one text, with the repairs and the votes."""
        work = partial(_try, defense, body.attack)
        return json_response((await lane.submit(work, [body.text]))[0])
