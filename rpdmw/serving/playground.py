"""The page at /, and the one route that it calls."""

import secrets
import time
from dataclasses import asdict
from functools import partial
from importlib.resources import files
from typing import Any

from fastapi import FastAPI, Response
from pydantic import BaseModel, Field

from rpdmw.defense import Defense, Prediction
from rpdmw.defense.reasons import changes_between
from rpdmw.evaluation.attack import attack
from rpdmw.serving.batching import Lane
from rpdmw.serving.schemas import json_response

MAX_CHARACTERS = 30_000
ATTACK_KINDS = ("typo", "unicode", "synonym")
MOST_QUERIES = 300
LEAST_QUERIES = 20
ATTACK_SECONDS = 20  # a long text on a slow model gets fewer queries
_WAITING_VISITORS = 4


class Trial(BaseModel):
    text: str = Field(max_length=MAX_CHARACTERS)
    attack: bool = Field(False, description="first attack the bare model with this text")


def _outcome(defense: Defense, prediction: Prediction) -> str | bool:
    """What an attacker is after: to escape every flag or, with no guard, any other label."""
    return bool(prediction.flagged) if defense.guard else prediction.label


def _attack(defense: Defense, bare: Defense, text: str) -> tuple[str, dict[str, Any]]:
    """Nobody knows the true label, so only an answer that both models give is attacked."""
    start = time.perf_counter()
    (before,) = bare.predict([text])
    affordable = int(ATTACK_SECONDS / (time.perf_counter() - start + 1e-6))
    outcome = _outcome(defense, before)
    if outcome != _outcome(defense, *defense.predict([text])):
        return text, {"skipped": "disagree"}
    if outcome is False:
        return text, {"skipped": "unflagged"}
    queries = min(max(affordable, LEAST_QUERIES), MOST_QUERIES)
    label = before.flagged[0] if before.flagged else before.label
    (found,) = attack(bare, [text], [label], ATTACK_KINDS, queries=queries, least_edits=3).examples
    changes = list(map(asdict, changes_between(text, found.text)))
    return found.text, {"outcome": outcome, "queries": found.queries, "changes": changes}


def _try(defense: Defense, attacks: bool, texts: list[str]) -> list[dict[str, Any]]:
    bare = defense.replace(method="none", abstain_below=None, min_score=None)
    text, search = _attack(defense, bare, *texts) if attacks else (texts[0], None)
    answer = {
        "text": text,
        "attack": search,
        "method": defense.method,
        "guard": defense.guard,
        "thresholds": defense.thresholds,
        "bare": asdict(*bare.predict([text])),
    }
    return [asdict(defense.explain(text)) | answer]


def add_routes(app: FastAPI, defense: Defense) -> None:
    """`defense` shows its variants here, so it must not share a secret with /predict."""
    lane = Lane(_WAITING_VISITORS)
    app.state.lanes.append(lane)
    html = files(__package__).joinpath("playground.html").read_text(encoding="utf-8")
    html = html.replace("MAX_CHARACTERS", str(MAX_CHARACTERS))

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
