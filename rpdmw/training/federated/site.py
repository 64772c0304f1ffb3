"""A site: it trains on its own texts, and sends the server nothing but masked numbers."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from flwr.app import Context, Message, MessageType, RecordDict
from flwr.client.mod import secaggplus_mod
from flwr.common import (
    Code,
    FitIns,
    FitRes,
    NDArrays,
    Parameters,
    Status,
    ndarrays_to_parameters,
    parameters_to_ndarrays,
)
from flwr.compat.common.recorddict_compat import fitres_to_recorddict, recorddict_to_fitins

from rpdmw._fast.threads import usable_cores
from rpdmw._fast.vocabulary import SHAPES, Vocabulary
from rpdmw.errors import Error
from rpdmw.training import corpus, linear
from rpdmw.training.cnn import CnnLearner
from rpdmw.training.counts import common_words, label_counts
from rpdmw.training.federated import masks
from rpdmw.training.federated.plan import GRADIENT_GAIN, Plan, words_digest
from rpdmw.training.federated.relay import packed, prepare_messages, unpacked
from rpdmw.training.federated.weights import get_weights, set_weights
from rpdmw.training.loop import Trainer
from rpdmw.training.run import _device

OK = Status(Code.OK, "")
# The reason stays here, since an exception's message could quote a text.
DECLINED = FitRes(Status(Code.FIT_NOT_IMPLEMENTED, ""), Parameters([], ""), 0, {})


class Site:
    def __init__(
        self,
        examples: Sequence[corpus.Example],
        words: list[str],
        *,
        secure: bool = True,
        label_map: Mapping[str, str] | None = None,
        device: str = "auto",
    ) -> None:
        self.examples, self.words, self.secure = examples, words, secure
        self.label_map, self.device = label_map, _device(device)
        self.context = Context(0, 0, {}, RecordDict(), {})
        self.training: tuple[CnnLearner, Trainer] | None = None
        self.objective: linear.Objective | None = None
        torch.set_num_threads(min(torch.get_num_threads(), usable_cores()))
        prepare_messages()
        masks.strengthen()

    def accept(self, plan: Plan) -> None:
        if plan.secure != self.secure:
            raise Error(
                "--no-secure-aggregation must be given to the server and all sites, or none."
            )
        if plan.words != words_digest(self.words):
            raise Error(
                "The server has other public words. Use the same --words and rpdmw release."
            )
        self.examples = corpus.relabelled(self.examples, plan.labels, self.label_map)
        self.plan = plan

    def fit(self, ins: FitIns) -> FitRes:
        message = Message(unpacked(ins.parameters), int(ins.config["node"]), MessageType.TRAIN)
        if not self.secure:
            return FitRes(OK, packed(self._work(message, self.context).content), 0, {})
        try:
            reply = secaggplus_mod(message, self.context, self._work)
        except KeyError:  # a request without masks, or for the keys of a site that left too early
            return DECLINED
        return FitRes(OK, packed(reply.content), 0, {})

    def _work(self, message: Message, _: Context) -> Message:
        ins = recorddict_to_fitins(message.content, keep_input=False)
        if "vocabulary" in ins.config:
            work = self._linear_sums if "task" in ins.config else self._train
            arrays, metrics = work(parameters_to_ndarrays(ins.parameters), ins.config)
            weight = len(self.examples)
        else:
            # Equal weights, or the size of a word's average would tell which sites have it.
            arrays, metrics, weight = [self._common_words()], {}, 1
        result = FitRes(OK, ndarrays_to_parameters(arrays), weight, dict(metrics))
        return Message(fitres_to_recorddict(result, keep_input=False), reply_to=message)

    def _common_words(self) -> np.ndarray:
        common = set(common_words(self.examples, self.plan.labels)[0])
        return np.array([word in common for word in self.words], np.float32)

    def _vocabulary(self, config: Mapping[str, Any]) -> list[str]:
        return [self.words[at] for at in np.frombuffer(config["vocabulary"], "<u4")]

    def _linear_sums(
        self, arrays: NDArrays, config: Mapping[str, Any]
    ) -> tuple[NDArrays, dict[str, float]]:
        """This site's part of the linear path's counts, or of its loss and gradient, for a row."""
        examples, labels = self.examples, self.plan.labels
        words = Vocabulary([*self._vocabulary(config), *SHAPES])
        if config["task"] == "counts":
            counts = label_counts(words, examples, labels), corpus.class_sizes(examples, labels)
            return [count / len(examples) for count in counts], {}
        parameters, *scales = arrays
        self.objective = self.objective or linear.objective(
            words, examples, labels, linear.Scales(*scales)
        )
        value, gradient = self.objective(parameters)
        return [np.array([value / len(labels)]), GRADIENT_GAIN * gradient], {}

    def _train(
        self, weights: NDArrays, config: Mapping[str, Any]
    ) -> tuple[NDArrays, dict[str, float]]:
        """One epoch from the shared weights. The optimizer's state never leaves the site."""
        if self.training is None:
            plan = self.plan
            settings = replace(plan.settings, epochs=config["rounds"], learning_rate=config["rate"])
            learner = CnnLearner(plan.labels, self._vocabulary(config), settings, self.device)
            adversary = None if plan.plain else learner.adversary(self.examples)
            self.training = learner, Trainer(learner, self.examples, [], settings, adversary)
        learner, trainer = self.training
        set_weights(learner, weights)
        loss = trainer.run_epoch(config["round"] - 1)["loss"]
        return get_weights(learner), {"loss": loss}
