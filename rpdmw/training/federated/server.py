"""The server: it agrees a vocabulary with the sites, then has Flower average their weights."""

import math
import time
from collections.abc import Callable, Mapping
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Any, cast

import numpy as np
import torch
from flwr.app import ConfigRecord, Context, RecordDict
from flwr.common import NDArrays, ndarrays_to_parameters, parameters_to_ndarrays
from flwr.compat.common.recorddict_compat import (
    arrayrecord_to_parameters,
    parameters_to_arrayrecord,
)
from flwr.server.compat.grid_client_proxy import GridClientProxy
from flwr.server.compat.legacy_context import LegacyContext
from flwr.server.strategy import FedAvg
from flwr.server.workflow import SecAggPlusWorkflow
from flwr.server.workflow.constant import MAIN_CONFIGS_RECORD, MAIN_PARAMS_RECORD, Key
from flwr.server.workflow.default_workflows import default_fit_workflow
from flwr.serverapp import Grid

from rpdmw.errors import Error
from rpdmw.training.cnn import CnnLearner
from rpdmw.training.counts import MAX_WORDS, MIN_TEXTS
from rpdmw.training.federated import masks
from rpdmw.training.federated.plan import GRADIENT_GAIN, Plan
from rpdmw.training.federated.relay import Relay, prepare_messages
from rpdmw.training.federated.weights import get_weights, set_weights
from rpdmw.training.linear import Floats, Scales
from rpdmw.training.loop import Epoch
from rpdmw.training.run import Trained

# Averaging thins out each site's steps. A rate above that of `train` makes up for it.
LEARNING_RATE = 1.2e-2
ATTEMPTS = 3  # a round starts again if a site leaves while keys are exchanged


def _summary(replies: list[tuple[int, dict[str, Any]]]) -> dict[str, Any]:
    losses = [metrics.get("loss", 0) for _, metrics in replies]
    loss = float(np.average(losses, weights=[rows for rows, _ in replies]))
    return {"loss": loss, "sites": len(replies)}


@dataclass
class Server:
    plan: Plan
    words: list[str]
    relay: Relay
    # Called before each round, to wait until that many sites are there.
    gather: Callable[[int], None] = lambda _: None

    def train(self, output: Path, force: bool, on_round: Callable[[Epoch], None]) -> Trained:
        prepare_messages()
        masks.strengthen()
        self.gather(self.plan.sites)
        settings, chosen = self.plan.settings, self._vocabulary()
        with torch.random.fork_rng([]):
            torch.manual_seed(settings.seed)
            words = [self.words[at] for at in chosen]
            learner = CnnLearner(self.plan.labels, words, settings, torch.device("cpu"))
        rounds = settings.epochs or learner.epochs(math.ceil(self._rows() / settings.batch_size))
        config = {
            "vocabulary": chosen.astype("<u4").tobytes(),
            "rounds": rounds,
            "rate": settings.learning_rate or LEARNING_RATE,
        }
        weights, history = get_weights(learner), []
        for number in range(1, rounds + 1):
            start = time.perf_counter()
            weights, summary = self._round(number, weights, config | {"round": number})
            history.append({"epoch": number, **summary, "seconds": time.perf_counter() - start})
            on_round(history[-1])
        set_weights(learner, weights)
        if settings.linear:
            self._fit_linear(learner, config)
        learner.save(output, history, force)
        return Trained(output, learner.labels, history[-1], history)

    def _fit_linear(self, learner: CnnLearner, config: Mapping[str, Any]) -> None:
        """As `train` would on all the rows, from the sites' summed counts and gradients."""
        rows = self._rows()
        shares, _ = self._round(0, [], {**config, "task": "counts"})
        scales = Scales.of(*(np.rint(rows * share).clip(0) for share in shares))

        def loss(parameters: Floats) -> tuple[float, Floats]:
            sent = [parameters, *astuple(scales)]
            (value, gradient), _ = self._round(0, sent, {**config, "task": "gradient"})
            return float(value[0]) * len(learner.labels), gradient.astype(float) / GRADIENT_GAIN

        learner.solve_linear(loss, scales, rows)

    def _rows(self) -> int:
        return sum(member.rows for member in self.relay.members.values())

    def _vocabulary(self) -> np.ndarray:
        """The places of the public words that are common at some site, learnt from an average."""
        [shares], summary = self._round(0, [], {})
        sites = np.rint(shares * summary["sites"])
        chosen = np.argsort(-sites, kind="stable")[: min(np.count_nonzero(sites), MAX_WORDS)]
        if not len(chosen):
            raise Error(
                f"No public word occurs in {MIN_TEXTS} texts of one site, so there is too little "
                "to learn. For a language other than English, give its word list with --words."
            )
        return np.sort(chosen)  # the model should not record how many sites have each word

    def _round(
        self, number: int, weights: NDArrays, config: Mapping[str, Any]
    ) -> tuple[NDArrays, dict[str, Any]]:
        strategy = FedAvg(
            on_fit_config_fn=lambda _: dict(config), fit_metrics_aggregation_fn=_summary
        )
        grid = cast(Grid, self.relay)
        for _ in range(ATTEMPTS):
            self.gather(self.plan.quorum)
            state = RecordDict()
            state[MAIN_CONFIGS_RECORD] = ConfigRecord({Key.CURRENT_ROUND: number})
            sent = ndarrays_to_parameters(weights)
            state[MAIN_PARAMS_RECORD] = parameters_to_arrayrecord(sent, keep_input=False)
            context = LegacyContext(Context(0, 0, {}, state, {}), strategy=strategy)
            for node in self.relay.members:
                context.client_manager.register(GridClientProxy(node, grid, 0))
            if self.plan.secure:
                total = self._rows() if config else len(self.relay.members)
                SecAggPlusWorkflow(1.0, self.plan.quorum, max_weight=float(total))(grid, context)
            else:
                default_fit_workflow(grid, context)
            if metrics := context.history.metrics_distributed_fit:
                mean = arrayrecord_to_parameters(state.array_records[MAIN_PARAMS_RECORD], False)
                arrays = [array.astype(np.float32) for array in parameters_to_ndarrays(mean)]
                return arrays, {name: values[0][1] for name, values in metrics.items()}
        raise Error(f"Round {number} failed {ATTEMPTS} times, as sites left or declined.")
