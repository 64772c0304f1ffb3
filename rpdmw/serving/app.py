"""The HTTP routes over a `Defense`."""

from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from rpdmw.defense import Defense, Prediction
from rpdmw.errors import Error
from rpdmw.integrations.transformers import ranked
from rpdmw.limits import checked_count, checked_texts
from rpdmw.perturb import Perturber, repair
from rpdmw.serving import playground, schemas
from rpdmw.serving.asgi import MAX_BODY_BYTES, Refusal
from rpdmw.serving.batching import Lanes, cost
from rpdmw.serving.guard import Guard
from rpdmw.serving.monitor import Monitor
from rpdmw.serving.schemas import json_response
from rpdmw.serving.settings import Settings

_MAX_VARIANT_CHARACTERS = MAX_BODY_BYTES
_FIELDS = tuple(schemas.Prediction.model_fields)


def _checked(texts: list[str]) -> list[str]:
    try:
        return checked_texts(texts)
    except Error as error:
        raise Refusal(413, str(error)) from None


async def _refused(request: Request, refusal: Any) -> Any:
    return refusal


async def _invalid(request: Request, error: Any) -> Response:
    """FastAPI's own answer would quote the input, however large or unencodable."""
    problems = [
        f"{'.'.join(map(str, problem['loc'][1:])) or 'body'}: {problem['msg']}"
        for problem in error.errors()[:4]
    ]
    return json_response({"detail": "; ".join(problems)}, 422)


def create_app(defense: Defense, settings: Settings | None = None) -> FastAPI:
    settings = settings or Settings()
    capacity = checked_count("The queue's size", settings.queue, 1, 1_000_000)
    monitor, model_lanes, text_lanes = Monitor(), Lanes(capacity), Lanes(capacity)
    perturber = Perturber(seed=settings.public_seed)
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

    def classify(texts: list[str]) -> list[Prediction]:
        predictions = defense.predict(texts)
        monitor.batch(predictions)
        return predictions

    def fields(prediction: Prediction) -> dict[str, Any]:
        label = {"label": None if prediction.abstained else prediction.label}
        if settings.labels_only:
            return label
        return {name: getattr(prediction, name) for name in _FIELDS} | label

    @app.post("/predict", response_model=schemas.Predictions | list[list[schemas.LabelScore]])
    @app.post("/", include_in_schema=False)
    async def predict(body: schemas.Texts | schemas.Inputs, request: Request) -> Response:
        """Classify texts. `{"inputs": ...}` is answered in Hugging Face's shape."""
        given = body.texts if isinstance(body, schemas.Texts) else body.inputs
        texts = _checked([given] if isinstance(given, str) else given)
        predictions = await model_lanes.submit(classify, texts, request.is_disconnected)
        if isinstance(body, schemas.Texts):
            return json_response(
                {"predictions": [fields(prediction) for prediction in predictions]}
            )
        if settings.labels_only:
            return json_response(
                [[fields(prediction) | {"score": 1.0}] for prediction in predictions]
            )
        top_k = body.parameters.top_k if body.parameters else None
        return json_response([ranked(prediction)[:top_k] for prediction in predictions])

    @app.post("/perturb", response_model=schemas.Variants)
    async def perturb(body: schemas.PerturbRequest, request: Request) -> Response:
        """Random variants, drawn with another secret than those of /predict."""
        if cost(body.texts) * body.replicates > _MAX_VARIANT_CHARACTERS:
            raise Refusal(413, f"The variants would pass {_MAX_VARIANT_CHARACTERS:,} characters.")

        def work(texts: list[str]) -> list[list[str]]:
            drawer = perturber if body.seed is None else perturber.reseeded(body.seed)
            return drawer.perturb(texts, k=body.k, replicates=body.replicates)

        texts = _checked(body.texts)
        return json_response(
            {"variants": await text_lanes.submit(work, texts, request.is_disconnected)}
        )

    @app.post("/repair", response_model=schemas.Texts, name="repair")
    async def repair_texts(body: schemas.Texts, request: Request) -> Response:
        """Undo disguised letters, split words and misspellings."""
        texts = _checked(body.texts)
        return json_response(
            {"texts": await text_lanes.submit(repair, texts, request.is_disconnected)}
        )

    @app.get("/health")
    async def health() -> schemas.Health:
        return schemas.Health(status="ok", method=defense.method, labels=list(defense.labels))

    @app.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
    def metrics() -> Response:
        """Prometheus metrics, summed over the workers."""
        return Response(monitor.page(), media_type=CONTENT_TYPE_PLAIN_0_0_4)

    if settings.playground:
        playground.add_routes(app, defense.replace(seed=settings.public_seed))
    paths = {getattr(route, "path", "") for route in app.routes}
    app.add_middleware(Guard, api_key=settings.api_key, monitor=monitor, paths=paths)
    return app
