"""A site: it trains on its own texts, and sends the server nothing but masked numbers."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from flwr import common
from flwr.app import Context, Message, MessageType, RecordDict
from flwr.client.mod import secaggplus_mod
from flwr.compat.common.recorddict_compat import fitres_to_recorddict, recorddict_to_fitins

from rpdmw._fast.threads import usable_cores
from rpdmw.errors import Error
from rpdmw.training import corpus, linear
from rpdmw.training.cnn import CnnLearner
from rpdmw.training.counts import class_sizes, common_words, label_counts
from rpdmw.training.federated.plan import GRADIENT_GAIN, Plan, words_digest
from rpdmw.training.federated.relay import NODE_BYTES, get_weights, packed, set_weights, unpacked
from rpdmw.training.loop import Trainer
from rpdmw.training.run import _device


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
        self.learner: CnnLearner | None = None
        self.trainer: Trainer | None = None
        self.objective: linear.Objective | None = None
        torch.set_num_threads(min(torch.get_num_threads(), usable_cores()))

    def accept(self, plan: Plan) -> None:
        if plan.secure != self.secure:
            raise Error("Give --no-secure-aggregation to the server and all sites, or to none.")
        if plan.words != words_digest(self.words):
            raise Error("The server has other public words. Use the same --words and release.")
        self.examples = corpus.relabelled(self.examples, plan.labels, self.label_map)
        self.plan = plan

    def answer(self, request: bytes) -> bytes:
        node, content = int.from_bytes(request[:NODE_BYTES]), unpacked(request[NODE_BYTES:])
        message = Message(content, node, MessageType.TRAIN)
        if not self.secure:
            return packed(self._reply(message, self.context).content)
        try:
            return packed(secaggplus_mod(message, self.context, self._reply).content)
        except KeyError:  # a request without masks, or for the keys of a site that left too early
            return b""  # and no reason, which could quote a text

    def _reply(self, message: Message, _: Context) -> Message:
        ins = recorddict_to_fitins(message.content, keep_input=False)
        arrays, loss = self._work(common.parameters_to_ndarrays(ins.parameters), ins.config)
        # Equal weights, or the size of a word's average would tell which sites have it.
        weight = 1 if ins.config["task"] == "words" else len(self.examples)
        status, sent = common.Status(common.Code.OK, ""), common.ndarrays_to_parameters(arrays)
        result = common.FitRes(status, sent, weight, {"loss": loss})
        return Message(fitres_to_recorddict(result, keep_input=False), reply_to=message)

    def _work(self, arrays: common.NDArrays, ask: Mapping[str, Any]) -> tuple[list[Any], float]:
        """This site's share of one of the server's averages, and its loss if it trained."""
        examples, plan, labels = self.examples, self.plan, self.plan.labels
        if ask["task"] == "words":
            own = set(common_words(examples, labels)[0])
            return [np.array([word in own for word in self.words], np.float32)], 0
        if not self.learner:
            words = [self.words[at] for at in np.frombuffer(ask["vocabulary"], "<u4")]
            settings = replace(plan.settings, epochs=ask["rounds"], learning_rate=ask["rate"])
            self.learner = CnnLearner(labels, words, settings, self.device)
        learner = self.learner
        if ask["task"] == "counts":
            counts = label_counts(learner.words, examples, labels), class_sizes(examples, labels)
            return [count / len(examples) for count in counts], 0
        if ask["task"] == "gradient":
            scales = linear.Scales(*arrays[1:])
            self.objective = self.objective or linear.objective(
                learner.words, examples, labels, scales
            )
            value, gradient = self.objective(arrays[0])
            return [np.array([value / len(labels)]), GRADIENT_GAIN * gradient], 0
        if not self.trainer:  # the optimizer's state never leaves the site
            adversary = None if plan.plain else learner.adversary(examples)
            self.trainer = Trainer(learner, examples, [], learner.settings, adversary)
        set_weights(learner, arrays)
        loss = self.trainer.run_epoch(ask["round"] - 1)["loss"]
        return get_weights(learner), loss
