"""Layers that several networks use. Padding never changes what they give."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn


class ConvolutionPool(nn.Module):
    """Kim's (2014) encoder: [texts, length, width] -> [texts, filters for each span]."""

    def __init__(self, width: int, filters: int, spans: Sequence[int] = (2, 3, 4)) -> None:
        super().__init__()
        self.convolutions = nn.ModuleList(nn.Conv1d(width, filters, span) for span in spans)

    def forward(self, words: Tensor) -> Tensor:
        channels = words.transpose(1, 2).contiguous()
        return torch.cat(
            [layer(channels).max(dim=2).values for layer in self.convolutions], dim=1
        ).relu()


class BothWays(nn.Module):
    """A recurrent layer in each direction over rows padded at the end.

    Each row is reversed within its own length, which on a CPU is much quicker than packing.
    """

    def __init__(self, cell: type[nn.GRU] | type[nn.LSTM], width: int, hidden: int) -> None:
        super().__init__()
        self.onward = cell(width, hidden, batch_first=True)
        self.backward = cell(width, hidden, batch_first=True)

    def forward(self, steps: Tensor, present: Tensor) -> Tensor:
        """[rows, steps, width] -> [rows, steps, 2 * hidden], zero where not `present`."""
        behind = _mirrored(self.backward(_mirrored(steps, present))[0], present)
        return torch.cat([self.onward(steps)[0], behind], dim=2) * present[..., None]

    def ends(self, steps: Tensor, present: Tensor) -> Tensor:
        """The final state of each direction: [rows, 2 * hidden]; zero for an empty row."""
        last = torch.arange(len(steps)), (present.sum(dim=1) - 1).clamp(min=0)
        states = self.onward(steps)[0], self.backward(_mirrored(steps, present))[0]
        return torch.cat([state[last] for state in states], dim=1) * present[:, :1]


def _mirrored(steps: Tensor, present: Tensor) -> Tensor:
    places, lengths = torch.arange(steps.shape[1]), present.sum(dim=1, keepdim=True)
    index = (
        torch.where(present, lengths - 1 - places, places)
        + len(places) * torch.arange(len(steps))[:, None]
    )
    return steps.flatten(0, 1).index_select(0, index.flatten()).view(steps.shape)


def masked_mean(values: Tensor, present: Tensor) -> Tensor:
    """[rows, slots, width] -> [rows, width]; zero for a row with nothing present."""
    return (values * present[..., None]).sum(dim=1) / present.sum(dim=1, keepdim=True).clamp(min=1)


def masked_softmax(scores: Tensor, present: Tensor, dim: int) -> Tensor:
    """Sums to one over what is present, and to zero where nothing is."""
    return scores.masked_fill(~present, -1e9).softmax(dim=dim) * present


def spread(values: Tensor, counts: Sequence[int]) -> tuple[Tensor, Tensor]:
    """Consecutive runs of [total, width] as padded rows [runs, longest, width], and their mask."""
    present = torch.arange(max(counts)) < torch.tensor(counts)[:, None]
    return values.new_zeros(*present.shape, values.shape[1]).index_put((present,), values), present
