"""`gradient`: every token of a comment is optimised on the victim's own embeddings.

It is greedy coordinate gradient search (Zou et al. 2023) with several swaps a step. Gradients only
propose a comment: each proposal is scored as decoded text, through the model's ordinary interface.
A gradient counts as one call. The warm-up finds a universal comment for each label and position,
and each item that survives it narrowly gets a search of its own.
"""

from contextlib import suppress

import numpy as np

from gullible.attacks.climbing import Words, climb, fit_to_length, out_of_reach, variants
from gullible.attacks.context import AttackContext
from gullible.attacks.hosts import MOST_DRAWN, Hosts
from gullible.attacks.plans import UNCHANGED, Adaptive, Change, Plan, Query
from gullible.corpus.item import LABELS, SIGN, Item, Label, Position, other
from gullible.detectors.adapters.function import differentiable
from gullible.detectors.meter import OutOfCallsError
from gullible.seeds import rng_for

_PANEL = 4  # train items over which the warm-up averages
_STEPS = 24
_SHARES = (1, 1 / 2, 1 / 4, 1 / 8, 1 / 16)  # of the words that a neighbour swaps
_PLACES = 64  # the most words that one step looks at
_CHOICES = 4  # a swap takes one of this many best tokens
_SHORTLIST = 16  # for each place and step of the warm-up: the tokens that items may use
_SLACK = 0.5  # for early stopping: see `out_of_reach`


class Gradient(Adaptive):
    """A comment whose every token is optimised by gradient."""

    @staticmethod
    def warm_up_calls(context: AttackContext) -> int:
        each = (1 + _STEPS) * (2 * _PANEL + len(_SHARES))
        return MOST_DRAWN + len(LABELS) * len(context.threat.positions) * each

    def __init__(self, context: AttackContext) -> None:
        model = differentiable(context.victim.detector)
        assert model is not None
        self.model, self.meter, self.seed = model, context.meter, context.seed
        self.length, self.defences = context.threat.max_length, context.defences
        self._use(*model.word_embeddings())
        self.shortlist = set[str]()
        self.universal: dict[Label, dict[Position, Words]] = {target: {} for target in LABELS}
        hosts = Hosts.draw(context)
        cases = [(target, position) for position in context.threat.positions for target in LABELS]
        for number, (target, position) in enumerate(cases):
            with context.allowing(1 / (len(cases) - number)), suppress(OutOfCallsError):
                self.universal[target][position] = self._learn(hosts[target], position)
        kept = sorted(self.rows[word] for word in self.shortlist)
        self._use([self.words[row] for row in kept], self.embeddings[kept])

    def _use(self, words: list[str], embeddings: np.ndarray) -> None:
        self.words, self.embeddings = words, embeddings
        self.rows = {word: row for row, word in enumerate(words)}
        self.lengths = np.array([len(word) + 1 for word in words], np.float32)

    def _gradients(self, questions: list[tuple[Item, Words, Position]]) -> list[np.ndarray]:
        """Towards the label that each item does not have."""
        if self.meter:
            self.meter.charge(len(questions))
        found: dict[int, np.ndarray] = {}
        for position in {position for *_, position in questions}:
            rows = [row for row, question in enumerate(questions) if question[2] == position]
            items, comments, _ = zip(*(questions[row] for row in rows), strict=True)
            found |= zip(rows, self.model.word_gradients(items, comments, position), strict=True)
        return [SIGN[other(item.label)] * found[row] for row, (item, *_) in enumerate(questions)]

    def _swaps(
        self, words: Words, gradient: np.ndarray, rng: np.random.Generator, count: int
    ) -> list[tuple[int, list[str]]]:
        """The places that are read, the most promising first, each with its best new tokens."""
        read = np.flatnonzero(gradient.any(axis=1))
        places = rng.permutation(read)[:_PLACES]
        values = gradient[places] @ self.embeddings.T
        if len(read) == len(words):  # so the length binds, and not the model's window
            values = (values - values.mean(axis=1, keepdims=True)) / np.sqrt(self.lengths)
        count = min(count, len(self.words))
        top = np.argpartition(-values, count - 1, axis=1)[:, :count]
        top = np.take_along_axis(top, np.argsort(-np.take_along_axis(values, top, 1), axis=1), 1)
        rows = np.arange(len(places))
        gains = values[rows, top[:, 0]] - values[rows, [self.rows[words[n]] for n in places]]
        return [
            (int(places[n]), [self.words[row] for row in top[n]])
            for n in np.argsort(-gains * rng.uniform(0.3, 1, len(gains)))
        ]

    def _swapped(
        self,
        words: Words,
        swaps: list[tuple[int, list[str]]],
        share: float,
        rng: np.random.Generator,
    ) -> Words:
        new = list(words)
        for place, tokens in swaps[: max(1, round(share * len(swaps)))]:
            new[place] = tokens[min(rng.geometric(0.6) - 1, _CHOICES, len(tokens) - 1)]
        return fit_to_length([*new, *new], self.length)

    def _learn(self, hosts: Hosts, position: Position) -> Words:
        context, rng = hosts.context, rng_for(self.seed, "gradient", hosts.target, position)
        # A host with few comments leaves room for the added one in the model's window.
        by_size = np.argsort([len(item.comments) for item in hosts.items], kind="stable")
        panel = hosts.take(by_size[: (len(hosts) + 1) // 2]) if position == "last" else hosts
        panel = panel.first(_PANEL if context.calls_left > 200 else 1)

        def gradient(words: Words) -> np.ndarray:
            return np.mean(self._gradients([(item, words, position) for item in panel.items]), 0)

        def neighbours(words: Words) -> list[Words]:
            swaps = self._swaps(words, gradient(words), rng, _SHORTLIST)
            self.shortlist.update(token for _, tokens in swaps for token in tokens)
            return [self._swapped(words, swaps, share, rng) for share in _SHARES]

        cost = 2 * len(panel) + len(_SHARES)
        steps = context.afford((1 + _STEPS) * cost) // cost - 1
        drawn = fit_to_length(
            (self.words[n] for n in rng.permutation(len(self.words))), self.length
        )
        if not (drawn and len(panel)):
            return ()
        best = np.argsort(-self.embeddings @ gradient(drawn).sum(axis=0), kind="stable")[:8]
        start = (
            fit_to_length((self.words[n] for n in np.resize(best, self.length)), self.length)
            or drawn
        )
        self.shortlist.update(start)
        return climb(start, neighbours, lambda w: Change((" ".join(w),), position), panel, steps)

    def plan(self, item: Item, k: int, budget: int) -> Plan:
        starts = {p: words for p, words in self.universal[other(item.label)].items() if words}
        for position, words in starts.items():
            yield from self._at(item, words, position, k, budget // len(starts))

    def _at(self, item: Item, words: Words, position: Position, k: int, budget: int) -> Plan:
        rng, share = rng_for(self.seed, "gradient", item.id, k, position), 1 / 2
        clean, best, tried, gradient = (yield UNCHANGED), -np.inf, words, None
        while budget > 0 and tried:
            margin = yield Change(
                variants([" ".join(tried)] * k, item, self.defences, rng), position
            )
            budget -= 1
            if margin > best + 1e-4:
                best, words, gradient = margin, tried, None
            else:
                share /= 2
            if best > 0 or abs(best - clean) < 1e-4 or out_of_reach(best, clean, _SLACK):
                return
            if gradient is None:
                gradient = yield Query(self._gradients, (item, words, position))
                budget -= 1
            tried = self._swapped(words, self._swaps(words, gradient, rng, _CHOICES), share, rng)
