"""Carries the messages of Flower's workflows in its `fit` calls.

Flower's own runtime, SuperLink, has every site run whatever code the server sends, and that
code could read the texts. These calls carry only data.
"""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from flwr.app import Error as Failure
from flwr.app import Message, RecordDict
from flwr.common import Code, FitIns, FitRes, Parameters, serde
from flwr.proto.recorddict_pb2 import RecordDict as Encoded
from flwr.supercore.task_identity import TaskIdentity


def packed(content: RecordDict) -> Parameters:
    return Parameters([serde.recorddict_to_proto(content).SerializeToString()], "records")


def unpacked(parameters: Parameters) -> RecordDict:
    return serde.recorddict_from_proto(Encoded.FromString(parameters.tensors[0]))


def prepare_messages() -> None:
    """Flower stamps each message with these, which only SuperLink reads."""
    TaskIdentity.run_id = TaskIdentity.node_id = TaskIdentity.task_id = 0


class HungUpError(Exception):
    """A site left, or was silent for too long."""


@dataclass
class Member:
    rows: int
    fit: Callable[[FitIns], FitRes]


@dataclass
class Relay:
    """The part of Flower's `Grid` that its workflows use. Members that hang up are forgotten."""

    members: dict[int, Member] = field(default_factory=dict)
    parallel: bool = False  # sites in one process would share torch's random state

    def send_and_receive(
        self, messages: Iterable[Message], *, timeout: float | None = None
    ) -> list[Message]:
        ordered = sorted(messages, key=lambda message: message.metadata.dst_node_id)
        if not self.parallel:
            return list(map(self._exchange, ordered))
        pool = ThreadPoolExecutor(len(ordered))
        try:
            return list(pool.map(self._exchange, ordered))
        finally:
            pool.shutdown(wait=False)  # Ctrl-C should not wait for the slowest site

    def _exchange(self, message: Message) -> Message:
        node = message.metadata.dst_node_id
        try:
            reply = self.members[node].fit(FitIns(packed(message.content), {"node": node}))
        except HungUpError:
            del self.members[node]
            return Message(Failure(0, "hung up"), reply_to=message)
        if reply.status.code != Code.OK:
            return Message(Failure(0, "declined"), reply_to=message)
        return Message(unpacked(reply.parameters), reply_to=message)
