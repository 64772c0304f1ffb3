"""Adapters that make a `Defense` look like the objects of other libraries."""

from typing import Any

from rpdmw.errors import Error


def defend(pipeline: Any, **options: Any) -> Any:
    """A defended stand-in for a transformers pipeline or a fitted scikit-learn one."""
    if hasattr(pipeline, "fit"):
        from sklearn.frozen import FrozenEstimator

        from rpdmw.integrations.sklearn import DefendedClassifier

        if not hasattr(pipeline, "classes_"):
            raise Error(f"The {type(pipeline).__name__} is not a fitted classifier. Fit it first.")
        return DefendedClassifier.of(FrozenEstimator(pipeline), **options).fit(None)
    if hasattr(pipeline, "postprocess"):
        from rpdmw.integrations.transformers import DefendedPipeline

        return DefendedPipeline(pipeline, **options)
    raise Error(
        f"defend takes a transformers or scikit-learn pipeline, not {type(pipeline).__name__}. "
        "Give any other model to rpdmw.Defense."
    )
