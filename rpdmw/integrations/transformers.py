"""A defended stand-in for a transformers text-classification pipeline."""

from collections.abc import Iterable, Iterator
from typing import Any

from rpdmw.batches import batched
from rpdmw.defense import Defense, Prediction
from rpdmw.errors import Error

_STREAM_TEXTS = 256
# These tune how transformers batches and cuts texts. rpdmw batches itself and reads all of a text.
_UNNEEDED = {"batch_size", "num_workers", "truncation", "padding", "max_length"}


def ranked(prediction: Prediction) -> list[dict[str, Any]]:
    """Hugging Face's list of labels and scores. Flags and a vote's winner lead at any score."""
    if prediction.abstained:
        return [{"label": None, "score": prediction.score}]
    scores, flagged = prediction.scores, prediction.flagged
    order = sorted(scores, key=lambda x: (x not in flagged, x != prediction.label, -scores[x]))
    return [{"label": label, "score": scores[label]} for label in order]


def _text(item: Any) -> Any:
    if not isinstance(item, dict):
        return item
    if item.keys() != {"text"}:
        raise Error(f"rpdmw defends single texts, not inputs with the keys {list(item)}.")
    return item["text"]


class DefendedPipeline:
    """Called like the pipeline that it was made from, and answers in the same shapes.

    Given `guard` or `threshold`, each label's entry also says whether it is `flagged`.
    """

    def __init__(self, pipeline: Any, **options: Any) -> None:
        self.defense = Defense(pipeline, **options)
        self.model, self.tokenizer = pipeline.model, pipeline.tokenizer
        self.task, self.device = pipeline.task, pipeline.device
        # Where transformers keeps the options, such as top_k, that were given to `pipeline(...)`.
        self._defaults = dict(pipeline._postprocess_params)
        self._marks_flags = any(options.get(name) is not None for name in ("guard", "threshold"))

    def _ranked(self, prediction: Prediction) -> list[dict[str, Any]]:
        entries = ranked(prediction)
        if self._marks_flags:
            return [entry | {"flagged": entry["label"] in prediction.flagged} for entry in entries]
        return entries

    def __call__(self, inputs: Any, **options: Any) -> Any:
        from rpdmw.models.pipelines import score_function

        settings = self._defaults | options
        own = "sigmoid" if self.defense.decision.multi_label else "softmax"
        if score_function(settings) not in (None, own):
            raise Error(f"This defence decides on {own} scores, not on another function's.")
        if unsupported := options.keys() - _UNNEEDED - {"top_k", "function_to_apply"}:
            raise Error(f"A defended pipeline does not take {', '.join(sorted(unsupported))}.")

        def answers(items: Iterable[Any]) -> list[Any]:
            lists = map(self._ranked, self.defense.predict([_text(item) for item in items]))
            return [r[: settings["top_k"]] if "top_k" in settings else r[0] for r in lists]

        def stream(items: Iterator[Any]) -> Iterator[Any]:
            for batch in batched(items, count=_STREAM_TEXTS):
                yield from answers(batch)

        if isinstance(inputs, str | dict):
            (answer,) = answers([inputs])
            return [answer] if isinstance(inputs, str) and "top_k" not in options else answer
        if hasattr(inputs, "columns"):
            raise Error("Expected a column of texts, not a whole table.")
        # Generators and torch data sets are streamed; the latter only know their items by index.
        is_listed = isinstance(inputs, Iterable)
        if isinstance(inputs, Iterator) or (not is_listed and hasattr(inputs, "__getitem__")):
            return stream(iter(inputs))
        return answers(inputs if is_listed else [inputs])
