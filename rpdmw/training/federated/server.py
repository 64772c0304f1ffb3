"""The server: it agrees a vocabulary with the sites, then has Flower average their weights."""

import math
import time
from collections.abc import Callable
from dataclasses import astuple, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from flwr.app import ConfigRecord, Context, RecordDict
from flwr.common import NDArrays, ndarrays_to_parameters, parameters_to_ndarrays
from flwr.compat.common import recorddict_compat as compat
from flwr.server import LegacyContext
from flwr.server.compat.grid_client_proxy import GridClientProxy
from flwr.server.strategy import FedAvg
from flwr.server.workflow import SecAggPlusWorkflow
from flwr.server.workflow.constant import MAIN_CONFIGS_RECORD, MAIN_PARAMS_RECORD, Key
from flwr.server.workflow.default_workflows import default_fit_workflow

from rpdmw.errors import Error
from rpdmw.training import linear
from rpdmw.training.cnn import CnnLearner
from rpdmw.training.counts import MAX_WORDS, MIN_TEXTS
from rpdmw.training.federated.plan import GRADIENT_GAIN, Plan
from rpdmw.training.federated.relay import Relay, get_weights, set_weights
from rpdmw.training.loop import Epoch
from rpdmw.training.run import Trained

# Averaging thins out each site's steps. A rate above that of `train` makes up for it.
LEARNING_RATE = 1.2e-2
ATTEMPTS = 3  # a round starts again if a site leaves while keys are exchanged


def _summary(replies: list[tuple[int, dict[str, Any]]]) -> dict[str, Any]:
    rows = sum(count for count, _ in replies)
    loss = sum(count * metrics["loss"] for count, metrics in replies) / rows
    return {"loss": loss, "sites": len(replies), "rows": rows}


@dataclass
class Server:
    plan: Plan
    words: list[str]
    relay: Relay
    # Called before each round, to wait until that many sites are there.
    gather: Callable[[int], None] = lambda _: None
    config: dict[str, Any] = field(default_factory=dict)  # goes with each request, for late sites

    def train(self, output: Path, force: bool, on_round: Callable[[Epoch], None]) -> Trained:
        self.gather(self.plan.sites)
        settings, chosen = self.plan.settings, self._vocabulary()
        rows = sum(member.rows for member in self.relay.members.copy().values())
        with torch.random.fork_rng([]):
            torch.manual_seed(settings.seed)
            words = [self.words[at] for at in chosen]
            learner = CnnLearner(self.plan.labels, words, settings, torch.device("cpu"))
            rounds = settings.epochs or learner.epochs(math.ceil(rows / settings.batch_size))
            rate, vocabulary = settings.learning_rate or LEARNING_RATE, chosen.astype("<u4")
            self.config = {"vocabulary": vocabulary.tobytes(), "rounds": rounds, "rate": rate}
            if settings.linear:
                self._fit_linear(learner)
        weights, history = get_weights(learner), []
        for number in range(1, rounds + 1):
            start = time.perf_counter()
            weights, summary = self._average("train", weights, number)
            history.append({"epoch": number, **summary, "seconds": time.perf_counter() - start})
            on_round(history[-1])
        set_weights(learner, weights)
        learner.save(output, history, force)
        return Trained(output, learner.labels, history[-1], history)

    def _vocabulary(self) -> np.ndarray:
        """The places of the public words that are common at some site, learnt from an average."""
        [shares], summary = self._average("words", [])
        sites = np.rint(shares * summary["sites"])
        chosen = np.argsort(-sites, kind="stable")[: min(np.count_nonzero(sites), MAX_WORDS)]
        if not len(chosen):
            raise Error(
                f"No public word occurs in {MIN_TEXTS} texts of one site, so there is too little "
                "to learn. For a language other than English, give its word list with --words."
            )
        return np.sort(chosen)  # the model should not record how many sites have each word

    def _fit_linear(self, learner: CnnLearner) -> None:
        """As `train` would on all the rows, from the sites' summed counts and gradients."""
        shares, summary = self._average("counts", [])
        counts, sizes = (np.rint(summary["rows"] * share).clip(0) for share in shares)
        scales = linear.Scales.of(counts, sizes)

        def loss(parameters: linear.Floats) -> tuple[float, linear.Floats]:
            (value, gradient), _ = self._average("gradient", [parameters, *astuple(scales)])
            return float(value[0]) * len(sizes), gradient.astype(float) / GRADIENT_GAIN

        learner.lean(counts, sizes)
        learner.linear = linear.solve(loss, scales, summary["rows"])

    def _average(self, task: str, sent: NDArrays, number: int = 0) -> tuple[NDArrays, Any]:
        """The mean of what the sites make of the arrays `sent`, and the `_summary` of them."""
        config: dict[str, Any] = self.config | {"task": task, "round": number}
        strategy = FedAvg(on_fit_config_fn=lambda _: config, fit_metrics_aggregation_fn=_summary)
        grid: Any = self.relay
        for _ in range(ATTEMPTS):
            self.gather(self.plan.quorum)
            members, state = self.relay.members.copy(), RecordDict()
            state[MAIN_CONFIGS_RECORD] = ConfigRecord({Key.CURRENT_ROUND: number})
            record = compat.parameters_to_arrayrecord(ndarrays_to_parameters(sent), False)
            state[MAIN_PARAMS_RECORD] = record
            context = LegacyContext(Context(0, 0, {}, state, {}), strategy=strategy)
            for node in members:
                context.client_manager.register(GridClientProxy(node, grid, 0))
            if self.plan.secure:
                total = sum(1 if task == "words" else member.rows for member in members.values())
                SecAggPlusWorkflow(1.0, self.plan.quorum, max_weight=float(total))(grid, context)
            else:
                default_fit_workflow(grid, context)
            if metrics := context.history.metrics_distributed_fit:
                record = state.array_records[MAIN_PARAMS_RECORD]
                mean = parameters_to_ndarrays(compat.arrayrecord_to_parameters(record, False))
                summary = {name: values[0][1] for name, values in metrics.items()}
                return [array.astype(np.float32) for array in mean], summary
        raise Error(f"Round {number} failed {ATTEMPTS} times, as sites left or declined.")
