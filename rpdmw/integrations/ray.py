"""A `Defense` as a step of a Ray Data pipeline."""

from typing import Any

import numpy as np

from rpdmw.defense import Defense
from rpdmw.errors import Error
from rpdmw.perturb.secret import make_secret
from rpdmw.tables.columns import find_column


def predictor(model: Any = "sentiment", *, text_column: str | None = None, **options: Any) -> type:
    """A class for `Dataset.map_batches` that adds `predicted_label` and `predicted_score`.

    `model` and `options` are those of `Defense`, or `model` is a `Defense`. Each actor loads the
    model once. Without a seed, the secret is drawn here, so that all actors share it.
    """
    if isinstance(model, Defense) and options:
        raise Error(f"The Defense has its settings already. Leave out {', '.join(options)}.")
    if options.get("seed") is None:
        options["seed"] = make_secret(None)

    # The secret stays in this closure: Ray logs an actor's arguments, but not its class.
    class Predict:
        def __init__(self) -> None:
            self.defense = model if isinstance(model, Defense) else Defense(model, **options)

        def __call__(self, batch: Any) -> Any:
            return _with_predictions(self.defense, batch, text_column)

    return Predict


def _with_predictions(defense: Defense, batch: Any, text_column: str | None) -> Any:
    """`batch` has any of Ray's formats: a dict of arrays, a DataFrame or an Arrow table."""
    import pyarrow

    is_arrow = isinstance(batch, pyarrow.Table)
    names = batch.column_names if is_arrow else list(batch)
    for name in {"predicted_label", "predicted_score"}.intersection(names):
        raise Error(f"The dataset has a column {name!r} already. Drop or rename it first.")
    texts = batch[find_column("The dataset", names, "text", text_column)]
    predictions = defense.predict(texts.to_pylist() if is_arrow else texts.tolist())
    labels = np.array([None if p.abstained else p.label for p in predictions], object)
    scores = np.array([p.score for p in predictions], np.float64)
    if is_arrow:
        labelled = batch.append_column("predicted_label", pyarrow.array(labels, pyarrow.string()))
        return labelled.append_column("predicted_score", pyarrow.array(scores))
    added = {"predicted_label": labels, "predicted_score": scores}
    return batch | added if isinstance(batch, dict) else batch.assign(**added)
