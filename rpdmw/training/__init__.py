"""Generating adversarial examples and training on them. Only `train` needs torch."""

from rpdmw.training.examples.jobs import Draft
from rpdmw.training.examples.kinds import Kind
from rpdmw.training.examples.sets import generate
from rpdmw.training.run import train

__all__ = ["Draft", "Kind", "generate", "train"]
