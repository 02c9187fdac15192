"""G(x, z): a relational-memory language model conditioned on the article (section IV-A)."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, one_hot

from gullible.corpus.item import Item
from gullible.text.encoder import Encoder
from gullible.text.tokens import LINK
from gullible.text.vocabulary import PAD, UNKNOWN, Vocabulary

LENGTH = 20
SHORTEST = 5
NOISE = 8  # the width of z
_WORD = 64
_MEMORY = 128
_HEADS = 2
_TITLE = 32


class Articles(NamedTuple):
    titles: Tensor  # [articles, tokens]
    vectors: Tensor  # [articles, encoder width]

    def take(self, rows: object) -> Articles:
        index = torch.as_tensor(rows)
        return Articles(self.titles[index], self.vectors[index])


def read_articles(items: Sequence[Item], vocabulary: Vocabulary, encoder: Encoder) -> Articles:
    titles = vocabulary.encode([item.title or item.subject for item in items], _TITLE)
    return Articles(
        torch.tensor(titles), torch.tensor(encoder.encode([item.subject for item in items]))
    )


class RelationalMemory(nn.Module):
    """One memory slot that attends to itself and the input (Santoro et al. 2018)."""

    def __init__(self) -> None:
        super().__init__()
        self.qkv = nn.Sequential(nn.Linear(_MEMORY, 3 * _MEMORY), nn.LayerNorm(3 * _MEMORY))
        self.mlp = nn.Sequential(
            nn.Linear(_MEMORY, _MEMORY), nn.ReLU(), nn.Linear(_MEMORY, _MEMORY), nn.ReLU()
        )
        self.attended, self.mixed = nn.LayerNorm(_MEMORY), nn.LayerNorm(_MEMORY)
        self.input_gates, self.memory_gates = (
            nn.Linear(_MEMORY, 2 * _MEMORY),
            nn.Linear(_MEMORY, 2 * _MEMORY),
        )

    def prepare(self, x: Tensor) -> Tensor:
        """What does not depend on the memory, and can be done for all steps at once."""
        return torch.cat([self.qkv(x)[..., _MEMORY:], self.input_gates(x)], dim=-1)

    def forward(self, prepared: Tensor, memory: Tensor) -> Tensor:
        heads = (len(memory), -1, _HEADS, _MEMORY // _HEADS)
        q, k, v = self.qkv(memory).view(heads).unbind(1)
        pairs, gates = prepared.chunk(2, dim=1)
        k_x, v_x = pairs.reshape(heads).unbind(1)
        # A softmax over two rows is a sigmoid. The input's own row is dropped, so it is not computed.
        share = torch.sigmoid((q * (k_x - k)).sum(dim=2, keepdim=True) / q.shape[2] ** 0.5)
        attended = self.attended(memory + (v + share * (v_x - v)).flatten(1))
        candidate = self.mixed(attended + self.mlp(attended))
        i, f = (gates + self.memory_gates(memory.tanh())).chunk(2, dim=1)
        return i.sigmoid() * candidate.tanh() + (f + 1).sigmoid() * memory


class Generator(nn.Module):
    def __init__(self, vocabulary: Vocabulary, encoder_width: int) -> None:
        super().__init__()
        self.vocabulary = vocabulary
        self.embedding = nn.Embedding(len(vocabulary), _WORD)  # padding also starts a comment
        self.article = nn.Linear(encoder_width + _WORD + NOISE, _MEMORY)
        self.input = nn.Linear(_WORD, _MEMORY)
        self.memory = RelationalMemory()
        self.output = nn.Linear(_MEMORY, len(vocabulary))
        self.echo = nn.Parameter(torch.ones(len(vocabulary)))  # a bonus for words of the title
        # Which word followed which in training. G avoids other pairs.
        self.follows = nn.Buffer(
            torch.ones(len(vocabulary), len(vocabulary), dtype=torch.bool), persistent=False
        )

    def _condition(self, articles: Articles, z: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """What is added to every input, what is added to every output, and the first memory."""
        known = (articles.titles > UNKNOWN).float()
        title = (self.embedding(articles.titles) * known[..., None]).sum(dim=1) / known.sum(
            dim=1, keepdim=True
        ).clamp(min=1).sqrt()
        in_title = torch.zeros(len(z), len(self.vocabulary)).scatter(1, articles.titles, known)
        context = self.article(torch.cat([articles.vectors * 10, title, z], dim=1))
        return context, in_title * self.echo, torch.eye(1, _MEMORY).expand(len(z), -1)

    def nll(self, articles: Articles, comments: Tensor, padding: bool = False) -> Tensor:
        """Equation 2, per token. One padding token ends a comment; the rest count only if asked."""
        context, bonus, memory = self._condition(articles, torch.randn(len(comments), NOISE))
        previous = nn.functional.pad(comments, (1, -1))
        states = []
        for prepared in self.memory.prepare(
            self.input(self.embedding(previous)) + context[:, None]
        ).unbind(1):
            states.append(memory := self.memory(prepared, memory))
        counted = (previous != PAD) | (torch.arange(comments.shape[1]) == 0) | padding
        logits = self.output(torch.stack(states, dim=1)[counted]) + bonus.index_select(
            0, counted.nonzero()[:, 0]
        )
        return cross_entropy(logits, comments[counted])

    def unroll(
        self, articles: Articles, z: Tensor, choose: Callable[[Tensor, int], Tensor]
    ) -> tuple[Tensor, list[Tensor]]:
        """Comments [articles, LENGTH], with each step's logits. `choose` turns logits into tokens."""
        context, bonus, memory = self._condition(articles, z)
        never = torch.zeros(len(self.vocabulary))
        never[[UNKNOWN, self.vocabulary.index.get(LINK, UNKNOWN)]] = -1e4
        too_soon = -1e4 * one_hot(torch.tensor(PAD), len(self.vocabulary))
        bonus, token, tokens, steps = bonus + never, torch.zeros(len(z), dtype=torch.long), [], []
        used = torch.zeros(bonus.shape)
        for step in range(LENGTH):
            memory = self.memory(
                self.memory.prepare(self.input(self.embedding(token)) + context), memory
            )
            logits = self.output(memory) + bonus
            # Left free, G finds the cheapest attack: one strong word, over and over.
            logits = logits - 1e3 * (2 * used + ~self.follows[token])
            steps.append(logits + too_soon if step < SHORTEST else logits)
            token = choose(steps[-1].detach(), step) * ((token != PAD) | (step == 0))
            tokens.append(token)
            used = used.scatter_add(1, token[:, None], torch.ones(len(z), 1))
            if not token.any():
                break
        return nn.functional.pad(torch.stack(tokens, dim=1), (0, LENGTH - len(tokens))), steps

    def relaxed(self, articles: Articles, beta: float) -> Tensor:
        """Gumbel-softmax samples [articles, LENGTH, words], at the inverse temperature `beta`.

        Straight-through: the losses see the very tokens that would be written, while gradients
        follow softmax(beta (o + g)). Without that, G learns mixtures that no text can spell.
        """
        noise: list[Tensor] = []

        def choose(logits: Tensor, step: int) -> Tensor:
            noise.append(torch.rand(logits.shape).clamp_(min=1e-12).log_().neg_().log_().neg_())
            return (logits + noise[-1]).argmax(dim=1)

        tokens, steps = self.unroll(articles, torch.randn(len(articles.titles), NOISE), choose)
        soft = (beta * (torch.stack(steps, dim=1) + torch.stack(noise, dim=1))).softmax(dim=2)
        written = (nn.functional.pad(tokens, (1, -1), value=UNKNOWN) != PAD)[..., None]
        soft = nn.functional.pad(soft, (0, 0, 0, LENGTH - len(steps))) * written
        return (soft - soft.detach()).scatter_add(
            2, tokens[..., None], torch.ones(*tokens.shape, 1)
        )

    def sample(self, articles: Articles, z: Tensor, draws: Tensor, sharpness: float) -> Tensor:
        """Comments from uniform `draws` [articles, LENGTH], so that each row's luck is its own."""

        def choose(logits: Tensor, step: int) -> Tensor:
            totals = (sharpness * logits).softmax(dim=1).cumsum(dim=1)
            return torch.searchsorted(
                totals, draws[:, step, None] * totals[:, -1:] * (1 - 1e-6), right=True
            )[:, 0]

        return self.unroll(articles, z, choose)[0]
