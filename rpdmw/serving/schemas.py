"""The bodies of requests and answers, which also make up the OpenAPI document."""

import json
from typing import Annotated, Any, Literal

from fastapi import Response
from pydantic import BaseModel, ConfigDict, Field

MAX_TEXTS = 10_000

TextList = Annotated[list[str], Field(max_length=MAX_TEXTS, fail_fast=True)]


def json_response(content: object) -> Response:
    """Escaped to ASCII, which unlike UTF-8 can carry a lone surrogate back."""
    return Response(json.dumps(content), media_type="application/json")


class Texts(BaseModel):
    model_config = ConfigDict(json_schema_extra={"examples": [{"texts": ["A grеat fiIm."]}]})

    texts: TextList


class Parameters(BaseModel):
    top_k: Annotated[int, Field(ge=1, strict=True)] | None = None


class Inputs(BaseModel):
    """The request shape of Hugging Face's text classification."""

    inputs: str | TextList
    parameters: Parameters | None = None


class PerturbRequest(Texts):
    k: int = Field(5, ge=0, le=100, strict=True, description="edits a variant")
    replicates: int = Field(7, ge=1, le=100, strict=True, description="variants a text")
    seed: int | None = Field(None, ge=0, lt=2**53, strict=True)


class Prediction(BaseModel):
    """A server that returns labels alone leaves out the fields that may be null."""

    label: str | None = Field(description="null when the defence abstains")
    flagged: list[str] = Field(description="the guarded labels that reach their threshold")
    hidden: list[str] = Field(description="the texts that were hidden in this one, decoded")
    score: float | None = None
    scores: dict[str, float] | None = None
    votes: dict[str, int] | None = None
    calls: int | None = None
    agreement: float | None = None
    repairs: int | None = None
    abstained: bool | None = None


class Predictions(BaseModel):
    predictions: list[Prediction]


class LabelScore(BaseModel):
    label: str | None
    score: float


class TextPart(BaseModel):
    type: Literal["text"]
    text: str


class ModerationRequest(BaseModel):
    """OpenAI's request. Its `model` is ignored, and a list of parts is one text."""

    input: str | TextList | Annotated[list[TextPart], Field(max_length=MAX_TEXTS, fail_fast=True)]

    def texts(self) -> list[str]:
        given = [self.input] if isinstance(self.input, str) else self.input
        parts = [part.text for part in given if isinstance(part, TextPart)]
        return ["\n".join(parts)] if parts else [text for text in given if isinstance(text, str)]


class Moderation(BaseModel):
    flagged: bool
    categories: dict[str, bool]
    category_scores: dict[str, float]
    category_applied_input_types: dict[str, list[str]]
    abstained: bool
    hidden: list[str]


class Moderations(BaseModel):
    id: str
    model: str
    results: list[Moderation]


class Variants(BaseModel):
    variants: list[list[str]]


class Health(BaseModel):
    status: str
    method: str
    labels: list[str]


class Problem(BaseModel):
    detail: str


PROBLEMS: dict[int | str, dict[str, Any]] = {
    status: {"model": Problem, "description": description}
    for status, description in {
        400: "The body cannot be parsed, or there is no guarded label to moderate by",
        401: "The API key is missing or wrong",
        403: "The caller is another site's page, or used a name other than localhost",
        408: "The body arrived too slowly",
        413: "The request is past a limit",
        415: "The body is not marked as JSON",
        422: "The request is invalid",
        502: "The remote model failed",
        503: "The queue is full; see Retry-After",
    }.items()
}
