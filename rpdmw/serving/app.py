"""The HTTP routes over a `Defense`."""

import re
import secrets
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from rpdmw.defense import Defense, Prediction
from rpdmw.errors import Error
from rpdmw.limits import checked_count, checked_texts
from rpdmw.serving import playground, schemas
from rpdmw.serving.answers import Answers
from rpdmw.serving.asgi import MAX_BODY_BYTES, Refusal
from rpdmw.serving.batching import Lanes, cost
from rpdmw.serving.guard import Guard
from rpdmw.serving.monitor import Monitor
from rpdmw.serving.schemas import json_response
from rpdmw.serving.settings import Settings
from rpdmw.serving.shortcut import Shortcut

_MAX_VARIANT_CHARACTERS = MAX_BODY_BYTES
_SHAPE = re.compile(r"[A-Z]|str$|list\[")  # pydantic's name for a member of a union


def _checked(texts: list[str]) -> list[str]:
    try:
        return checked_texts(texts)
    except Error as error:
        raise Refusal(413, str(error)) from None


async def _refused(request: Request, refusal: Any) -> Any:
    return refusal


async def _invalid(request: Request, error: Any) -> Any:
    """FastAPI's own answer would quote the input, however large or unencodable."""
    problems = error.errors()
    # Of the shapes that a body may have, the sender meant the one that fits furthest.
    depth = max(len(problem["loc"]) for problem in problems)
    said = (f"{_field(p)}: {p['msg']}" for p in problems if len(p["loc"]) == depth)
    return Refusal(422, "; ".join(list(dict.fromkeys(said))[:4]))


def _field(problem: dict[str, Any]) -> str:
    path = () if problem["type"] == "json_invalid" else map(str, problem["loc"][1:])
    return ".".join(part for part in path if not _SHAPE.match(part)) or "body"


def create_app(defense: Defense, settings: Settings | None = None) -> FastAPI:
    settings = settings or Settings()
    capacity = checked_count("The queue's size", settings.queue, 1, 1_000_000)
    on_own_kernels = getattr(defense.model, "precision", None) == "int8"
    monitor, model_lanes, text_lanes = Monitor(), Lanes(capacity, on_own_kernels), Lanes(capacity)
    answers = Answers(defense, settings.labels_only)
    public = defense.replace(seed=settings.public_seed)
    perturber, repair = public.perturber, public.repairer.repair
    app = FastAPI(
        title="rpdmw",
        version="1",
        responses=schemas.PROBLEMS,
        exception_handlers={Refusal: _refused, RequestValidationError: _invalid},
        # Both pages load scripts from elsewhere, and telemetry would log exceptions' messages.
        docs_url=None,
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False},
    )

    app.state.lanes = [*model_lanes.lanes, *text_lanes.lanes]

    def classify(texts: list[str]) -> list[Prediction]:
        predictions = defense.predict(texts)
        monitor.batch(predictions)
        return predictions

    @app.post("/predict", response_model=schemas.Predictions | list[list[schemas.LabelScore]])
    @app.post("/", include_in_schema=False)
    async def predict(body: schemas.Texts | schemas.Inputs) -> Response:
        """Classify texts. `{"inputs": ...}` is answered in Hugging Face's shape."""
        given = body.texts if isinstance(body, schemas.Texts) else body.inputs
        texts = _checked([given] if isinstance(given, str) else given)
        predictions = await model_lanes.submit(classify, texts)
        if isinstance(body, schemas.Texts):
            return json_response({"predictions": list(map(answers.own, predictions))})
        top_k = body.parameters.top_k if body.parameters else None
        return json_response([answers.hugging_face(p)[:top_k] for p in predictions])

    @app.post("/v1/moderations", response_model=schemas.Moderations)
    async def moderations(body: schemas.ModerationRequest) -> Response:
        """OpenAI's moderation API. The categories are the guarded labels."""
        if not defense.guard:
            raise Refusal(
                400,
                "No label is guarded, so nothing could be flagged. Start the server with "
                f"--guard and one of: {', '.join(defense.labels)}.",
            )
        predictions = await model_lanes.submit(classify, _checked(body.texts()))
        results = list(map(answers.openai, predictions))
        return json_response(
            {"id": f"modr-{secrets.token_hex(12)}", "model": "rpdmw", "results": results}
        )

    @app.post("/perturb", response_model=schemas.Variants)
    async def perturb(body: schemas.PerturbRequest) -> Response:
        """Random variants, drawn with another secret than those of /predict."""
        if cost(body.texts) * body.replicates > _MAX_VARIANT_CHARACTERS:
            raise Refusal(413, f"The variants would pass {_MAX_VARIANT_CHARACTERS:,} characters.")

        def work(texts: list[str]) -> list[list[str]]:
            drawer = perturber if body.seed is None else perturber.reseeded(body.seed)
            return drawer.perturb(texts, k=body.k, replicates=body.replicates)

        texts = _checked(body.texts)
        return json_response({"variants": await text_lanes.submit(work, texts)})

    @app.post("/repair", response_model=schemas.Texts, name="repair")
    async def repair_texts(body: schemas.Texts) -> Response:
        """Undo disguised letters, split words and misspellings."""
        texts = _checked(body.texts)
        return json_response({"texts": await text_lanes.submit(repair, texts)})

    @app.get("/health")
    @app.head("/health", include_in_schema=False)
    async def health() -> schemas.Health:
        return schemas.Health(status="ok", method=defense.method, labels=list(defense.labels))

    @app.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
    def metrics() -> Response:
        """Prometheus metrics, summed over the workers."""
        return Response(monitor.page(), media_type=CONTENT_TYPE_PLAIN_0_0_4)

    if settings.playground:
        playground.add_routes(app, public)
    paths = {getattr(route, "path", "") for route in app.routes}
    app.add_middleware(
        Shortcut, {"/predict": predict, "/": predict, "/v1/moderations": moderations}
    )
    app.add_middleware(Guard, api_key=settings.api_key, monitor=monitor, paths=paths)
    return app
