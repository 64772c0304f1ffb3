"""The CNN of Kim (2014) in torch, with a CPU path that skips nearly all of its arithmetic."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from rpdmw._fast.pooling import pool
from rpdmw.models.cnn_graph import Weights, padded

# oneDNN keeps a plan and buffers for each shape of product, so shapes must be few.
ROW_STEP = 256

Ids = NDArray[np.int32]
Offsets = NDArray[np.int64]


class Network(nn.Module):
    """Embeddings, parallel convolutions, ReLU, global max pooling, dropout and a linear layer.

    Word 0, for unknown words and padding, is the zero vector.
    """

    def __init__(
        self,
        words: int,
        classes: int,
        embedding: int = 300,
        filters: int = 100,
        widths: Sequence[int] = (3, 4, 5),
        dropout: float = 0.5,
        multi_label: bool = False,
    ) -> None:
        super().__init__()
        self.filters, self.multi_label = filters, multi_label
        self.widths = np.array(widths, np.int32)
        self.embeddings = nn.Parameter(torch.randn(words + 1, embedding) * 0.01)
        self.embeddings.data[0] = 0
        # One row for each width, place in the window and filter, in that order.
        self.kernels = nn.Parameter(torch.randn(sum(widths) * filters, embedding) * 0.02)
        self.bias = nn.Parameter(torch.zeros(len(widths) * filters))
        self.dropout = nn.Dropout(dropout)
        self.output = nn.Linear(len(widths) * filters, classes)

    def features(self, ids: Ids, offsets: Offsets) -> Tensor:
        if self.bias.is_cpu:
            maxima = FoldedPooling.apply(self.embeddings, self.kernels, self, ids, offsets)
        else:
            batch = torch.from_numpy(padded(ids, offsets[:-1], np.diff(offsets)))
            maxima = self.convolve(batch.to(self.bias.device))
        return torch.relu(maxima + self.bias)

    def forward(self, features: Tensor, clean: int) -> Tensor:
        """Dropout hits the first `clean` texts only. The rest are variants: to see through one,
        filters must cancel each other, and dropout would keep them from learning to.
        """
        return self.output(torch.cat([self.dropout(features[:clean]), features[clean:]]))

    def distracted(
        self, features: Tensor, aims: Tensor, distractors: Tensor, pulls: list[int], count: int
    ) -> Tensor:
        """Logits of every text with its most harmful distractor, then with its second, and so on.

        Max pooling over two passages is the maximum of their features, so trying a pair takes no
        convolution. `pulls` has the label that each distractor speaks of; one past the last is
        for no label.
        """
        with torch.no_grad():
            logits = self.output(torch.maximum(features[:, None], distractors)).float()
            norms = functional.softplus(logits).sum(2) if self.multi_label else logits.logsumexp(2)
            losses = norms - (aims[:, None] * logits).sum(2)
            owned = torch.cat([aims, 1 - aims.amax(1, True)], 1) > 0
            worst = losses.masked_fill(owned[:, pulls], -torch.inf).topk(count).indices
        return self.output(torch.maximum(features, distractors[worst.T])).flatten(0, 1)

    def convolve(self, ids: Tensor) -> Tensor:
        """The textbook path, over a padded batch. It is the fast one on a GPU."""
        embedded = functional.embedding(ids, self.embeddings, padding_idx=0).transpose(1, 2)
        maxima = []
        for rows in self.kernels.split([int(width) * self.filters for width in self.widths]):
            weight = rows.view(-1, self.filters, rows.shape[1]).permute(1, 2, 0)
            # Padding by the whole width gives every text an all-zero window, however long it is.
            maxima.append(functional.conv1d(embedded, weight, padding=weight.shape[2]).max(2)[0])
        return torch.cat(maxima, 1)

    def folded(self) -> Weights:
        """An embedding followed by a convolution is a sum of table rows, one for each word."""
        table, bias, output, output_bias = (
            tensor.detach().cpu().numpy().copy()
            for tensor in (self.embeddings @ self.kernels.T, self.bias, *self.output.parameters())
        )
        return Weights(table, self.widths, bias, output, output_bias)


class FoldedPooling(torch.autograd.Function):
    """`Network.convolve` with one product for each distinct word, not for each window.

    Only the winning windows get a gradient, so the backward pass is two sparse sums.
    """

    @staticmethod
    def forward(
        ctx: Any, embeddings: Tensor, kernels: Tensor, network: Network, ids: Ids, offsets: Offsets
    ) -> Tensor:
        present = np.zeros(len(embeddings), bool)
        present[ids] = present[0] = True
        words = np.flatnonzero(present)
        words = np.pad(words, (0, -len(words) % ROW_STEP))
        renumbered = (present.cumsum(dtype=np.int32) - 1)[ids]
        table = functional.linear(embeddings[words], kernels).float()
        maxima, winners = pool(table.numpy(), renumbered, offsets, network.widths, trace=True)
        ctx.save_for_backward(embeddings, kernels)
        ctx.network, ctx.words, ctx.winners = network, words, winners
        return torch.from_numpy(maxima)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        embeddings, kernels = ctx.saved_tensors
        by_width = gradient.numpy().reshape(len(gradient), -1, ctx.network.filters)
        weights = by_width.repeat(ctx.network.widths, 1).reshape(ctx.winners.shape)
        # ReLU and dropout leave most filters without a gradient.
        rows, texts = np.nonzero(((weights != 0) & (ctx.winners != 0)).T)
        words, weights = ctx.words[ctx.winners[texts, rows]], weights[texts, rows]
        by_word = words.argsort()
        return (
            _weighted_sums(kernels, rows[by_word], weights[by_word], words, len(embeddings)),
            _weighted_sums(embeddings, words, weights, rows, len(kernels)),
            None,
            None,
            None,
        )


def _weighted_sums(
    matrix: Tensor, rows: NDArray, weights: NDArray, bags: NDArray, count: int
) -> Tensor:
    """For each of `count` bags, the weighted sum of its `rows`, which come in order of bag."""
    sizes = np.bincount(bags, minlength=count)
    return functional.embedding_bag(
        torch.from_numpy(np.ascontiguousarray(rows)),
        matrix.detach(),
        torch.from_numpy(sizes.cumsum() - sizes),
        mode="sum",
        per_sample_weights=torch.from_numpy(weights),
    )
