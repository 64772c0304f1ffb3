"""A `Defense` as a step of a Ray Data pipeline."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from rpdmw.defense import Defense, Settings
from rpdmw.defense.settings import settings_of
from rpdmw.errors import Error
from rpdmw.models.cache import ALIASES
from rpdmw.models.user_code import anchored
from rpdmw.tables.columns import find_column


def for_workers(settings: Settings) -> Settings:
    """`settings` with paths that mean the same in a process that runs in another folder."""
    changes: dict[str, Any] = {
        name: Path(value).expanduser().absolute()
        for name in ("dictionary", "synonyms")
        if isinstance(value := getattr(settings, name), str | os.PathLike)
    }
    model = settings.model
    if isinstance(model, str) and (model in ALIASES or not os.path.isdir(model)):  # noqa: PTH112
        changes["model"] = anchored(model, Path())
    elif isinstance(model, str | os.PathLike):
        changes["model"] = Path(model).expanduser().absolute()
    return settings.replace(**changes)


def predictor(model: Any = "sentiment", *, text_column: str | None = None, **options: Any) -> type:
    """A class for `Dataset.map_batches` that adds `predicted_label` and `predicted_score`.

    With guarded labels it also adds `predicted_flagged` and `predicted_hidden`, which hold lists.

    Args:
        model: As for `Defense`; or a `Defense`, or its `Settings`. Each actor loads it once.
        text_column: Where the texts are, if not in `text`, `review` or the like.
        options: Those of `Defense`. Without a seed, one secret is drawn here for all actors.
    """
    if isinstance(model, Defense | Settings) and options:
        raise Error(f"The defence has its settings already. Leave out {', '.join(options)}.")
    if not isinstance(model, Defense | Settings):
        model = settings_of(options | {"model": model})
    source = model if isinstance(model, Defense) else for_workers(model)

    # The secret stays in this closure: Ray logs an actor's arguments, but not its class.
    class Predict:
        def __init__(self) -> None:
            self.defense = source if isinstance(source, Defense) else Defense.from_settings(source)

        def __call__(self, batch: Any) -> Any:
            return _with_predictions(self.defense, batch, text_column)

    return Predict


def _with_predictions(defense: Defense, batch: Any, text_column: str | None) -> Any:
    """`batch` has any of Ray's formats: a dict of arrays, a DataFrame or an Arrow table."""
    import pyarrow

    is_arrow = isinstance(batch, pyarrow.Table)
    names = batch.column_names if is_arrow else list(batch)
    texts = batch[find_column("The dataset", names, "text", text_column)]
    answers = defense.predict(texts)
    text, several = pyarrow.string(), pyarrow.list_(pyarrow.string())
    added = {
        "predicted_label": pyarrow.array([None if p.abstained else p.label for p in answers], text),
        "predicted_score": pyarrow.array([p.score for p in answers], pyarrow.float64()),
    }
    if defense.guard:
        added["predicted_flagged"] = pyarrow.array([p.flagged for p in answers], several)
        added["predicted_hidden"] = pyarrow.array([p.hidden for p in answers], several)
    for name in added.keys() & names:
        raise Error(f"The dataset has a column {name!r} already. Drop or rename it first.")
    if is_arrow:
        for name, column in added.items():
            batch = batch.append_column(name, column)
        return batch
    arrays = {
        name: np.fromiter(column.to_pylist(), float if name == "predicted_score" else object)
        for name, column in added.items()
    }
    return batch | arrays if isinstance(batch, dict) else batch.assign(**arrays)
