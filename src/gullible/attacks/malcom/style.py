"""The Style module (section IV-B): a discriminator with the RSGAN loss, and MMD to titles."""

import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

from gullible.training.layers import ConvolutionPool

_REPRESENTATIONS = 8
_WIDTH = 4  # of each representation
_FILTERS = 16
_SPANS = (2, 3, 4, 5)


class Discriminator(nn.Module):
    """RelGAN's: one CNN judges several embeddings of a comment, and gives a logit for each."""

    def __init__(self, words: int) -> None:
        super().__init__()
        features = _FILTERS * len(_SPANS)
        self.embedding = nn.Parameter(torch.randn(words, _REPRESENTATIONS * _WIDTH) / 2)
        self.convolution = ConvolutionPool(_WIDTH, _FILTERS, _SPANS)
        self.highway = nn.Linear(features, features)
        self.output = nn.Sequential(nn.Dropout(0.25), nn.Linear(features, 32), nn.Linear(32, 1))

    def forward(self, comments: Tensor) -> Tensor:
        """Tokens [comments, length] or soft tokens [comments, length, words] -> logits; high is real."""
        words = comments @ self.embedding if comments.dim() == 3 else self.embedding[comments]
        features = self.convolution(
            words.unflatten(2, (_REPRESENTATIONS, _WIDTH)).transpose(1, 2).flatten(0, 1)
        )
        gate = self.highway(features)
        logits: Tensor = self.output(gate.sigmoid() * gate.relu() + (1 - gate.sigmoid()) * features)
        return logits.view(len(comments), _REPRESENTATIONS)


def rsgan_loss(winner: Tensor, loser: Tensor) -> Tensor:
    """Equation 3. D wants real comments to win, and G its own; the paper prints the two swapped."""
    return softplus(loser - winner).mean()


def mmd(titles: Tensor, comments: Tensor) -> Tensor:
    """Equation 4, squared, between pooled embeddings [batch, width], from one Gram matrix.

    MMD alone never sets a comment beside its own title, so the distance of each pair is added.
    """
    both, count = torch.cat([titles, comments]).float(), len(titles)
    gram = both @ both.T
    distances = (gram.diagonal()[:, None] + gram.diagonal() - 2 * gram).clamp(min=0)
    scaled = distances / (distances.detach().sum() / (len(both) * (len(both) - 1)) + 1e-9)
    kernel = torch.exp(-scaled) + torch.exp(-2 * scaled)
    across = kernel[:count, count:]
    return (
        kernel[:count, :count].mean()
        + kernel[count:, count:].mean()
        - 2 * across.mean()
        + (2 - across.diagonal()).mean()
    )
