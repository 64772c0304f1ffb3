"""Training one CNN at several sites, with Flower. Only the calls import Flower and torch."""

from rpdmw.training.federated.network import join, serve
from rpdmw.training.federated.simulation import simulate

__all__ = ["join", "serve", "simulate"]
