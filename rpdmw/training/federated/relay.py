"""Carries the messages of Flower's workflows to the sites, as bytes.

Flower's own runtime, SuperLink, has every site run whatever code the server sends, and that
code could read the texts. These calls carry only data.
"""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import NamedTuple

import torch
from flwr.app import Error as Failure
from flwr.app import Message, RecordDict
from flwr.common import NDArrays, serde
from flwr.proto.recorddict_pb2 import RecordDict as Encoded

from rpdmw.training.cnn import CnnLearner

NODE_BYTES = 8  # a request starts with the number of its site


def packed(content: RecordDict) -> bytes:
    return serde.recorddict_to_proto(content).SerializeToString()


def unpacked(data: bytes) -> RecordDict:
    return serde.recorddict_from_proto(Encoded.FromString(data))


def get_weights(learner: CnnLearner) -> NDArrays:
    return [weight.numpy(force=True) for weight in learner.module.parameters()]


def set_weights(learner: CnnLearner, arrays: NDArrays) -> None:
    for weight, array in zip(learner.module.parameters(), arrays, strict=True):
        weight.data.copy_(torch.from_numpy(array))
    learner.network.embeddings.data[0] = 0  # secure aggregation rounds at random, even a zero


class Member(NamedTuple):
    rows: int
    ask: Callable[[bytes], bytes | None]  # empty if the site declines, and None once it has left


@dataclass
class Relay:
    """The part of Flower's `Grid` that its workflows use."""

    members: dict[int, Member] = field(default_factory=dict)
    parallel: bool = False  # sites in one process would share torch's random state

    def send_and_receive(
        self, messages: Iterable[Message], *, timeout: float | None = None
    ) -> list[Message]:
        ordered = sorted(messages, key=lambda message: message.metadata.dst_node_id)
        pool = ThreadPoolExecutor(len(ordered))
        try:
            return list((pool.map if self.parallel else map)(self._exchange, ordered))
        finally:
            pool.shutdown(wait=False)  # Ctrl-C should not wait for the slowest site

    def _exchange(self, message: Message) -> Message:
        member = self.members.get(node := message.metadata.dst_node_id)
        reply = member.ask(node.to_bytes(NODE_BYTES) + packed(message.content)) if member else None
        if reply is None:
            self.members.pop(node, None)
        return Message(unpacked(reply) if reply else Failure(0), reply_to=message)
