"""The CNN's weights as the list of arrays that Flower averages."""

import torch
from flwr.common import NDArrays

from rpdmw.training.cnn import CnnLearner


def get_weights(learner: CnnLearner) -> NDArrays:
    return [weight.detach().cpu().numpy().copy() for weight in learner.module.parameters()]


def set_weights(learner: CnnLearner, arrays: NDArrays) -> None:
    with torch.no_grad():
        for weight, array in zip(learner.module.parameters(), arrays, strict=True):
            weight.copy_(torch.from_numpy(array))
        learner.network.embeddings[0] = 0  # secure aggregation rounds at random, even a zero
