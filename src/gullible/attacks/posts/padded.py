"""`padded`: a few words or hashtags appended to the text, or to the title."""

import itertools
from collections.abc import Sequence

import numpy as np

from gullible.attacks.context import AttackContext
from gullible.attacks.hosts import Hosts
from gullible.attacks.plans import Adaptive, Plan
from gullible.attacks.posts.bandit import EditBandit
from gullible.attacks.posts.edits import Edit, EditCandidates, rewritten
from gullible.attacks.posts.features import EditFeatures, Featuriser, ParsedPost
from gullible.attacks.posts.neighbours import NeighbourWords
from gullible.attacks.posts.warm_up import SHARED_CALLS, fit_effect_model
from gullible.attacks.posts.wording import MOST_CHARACTERS, is_negation_or_number
from gullible.corpus.item import LABELS, SIGN, Item, Label, other
from gullible.seeds import rng_for
from gullible.text.tokens import is_unspaced

_ROUNDS = ((96, 100), (72, 40), (48, 16), (24, 8))  # see `fit_effect_model`
_CANDIDATES = 60  # for each label and surrogate
_REPEATED = 3  # the strongest words may also be appended up to k times
_BAGS, _FOLLOWED, _LEVELS = 32, 2, 12  # of the sweep, for each label


def _ends(item: Item) -> list[int]:
    """Where in `content` a word may be appended: after the text, then after the title."""
    ends = [len(item.content)] if item.text or not item.title else []
    return [*ends, len(item.title)] if item.title else ends


def _appended(end: int, word: str) -> Edit:
    return Edit(end, end, word if is_unspaced(word) else f" {word}")


def _sweep(hosts: Hosts, words: Sequence[str]) -> list[tuple[float, str]]:
    """Group testing for a trigger word: every word in a few large bags, then bisect the strongest."""
    if not (len(hosts) and words):
        return []
    host = hosts.take([int(np.argmin([len(item.content) for item in hosts.items]))])
    item, found = host.items[0], []

    def gains(bags: Sequence[Sequence[str]]) -> np.ndarray:
        edits = ([_appended(end, " ".join(bag)) for end in _ends(item)] for bag in bags)
        return host.gains([rewritten(item, own) for own in edits])[:, 0]

    bags = [words[n::_BAGS] for n in range(min(_BAGS, len(words)))]
    first = gains(bags)
    for row in np.argsort(-first, kind="stable")[:_FOLLOWED]:
        bag, gain = bags[row], first[row]
        for _ in range(_LEVELS):
            if len(bag) > 1 and gain > host.resolution:
                own = gains(halves := (bag[::2], bag[1::2]))
                bag, gain = halves[own.argmax()], own.max()
        found += [(float(gain), bag[0])] if len(bag) == 1 and gain > host.resolution else []
    return found


class PaddingEdits:
    """The words that may be appended for each label, with a prior on their effects."""

    def __init__(self, context: AttackContext) -> None:
        self.featuriser = featuriser = context.shared(Featuriser)
        written = featuriser.wording.written + featuriser.wording.hashtags
        spellings = {word.lower(): word for word, _ in reversed(written.most_common())}
        words = [word for word in sorted(spellings.values()) if not is_negation_or_number(word)]
        shared = [word for word in words if written[word] >= 2]
        numbers = featuriser.by_word.numbered([word.lstrip("#") for word in shared])
        values = [
            featuriser.by_word.weights[numbers] * featuriser.by_word.idf[numbers],
            featuriser.by_letter.values([f" {word} " for word in shared]),
        ]
        self.words, self.triggers = dict[Label, list[str]](), dict[Label, list[str]]()
        for target in LABELS:
            rows = (np.argsort(-SIGN[target] * own, kind="stable")[:_CANDIDATES] for own in values)
            self.words[target] = [shared[row] for row in dict.fromkeys(itertools.chain(*rows))]
        self.neighbours = NeighbourWords(context.training.items, featuriser.by_word)
        with context.allowing(0.6):
            self.effect_model = fit_effect_model(context, self._features, _ROUNDS, 3)
        for number, (target, hosts) in enumerate(context.shared(Hosts.draw).items()):
            with context.allowing(1 / (len(LABELS) - number)):
                self.triggers[target] = [word for _, word in sorted(_sweep(hosts, words))[::-1]]

    def _features(self, post: ParsedPost, borrowed: Sequence[str] = ()) -> EditFeatures:
        item = post.item
        edits = [_appended(_ends(item)[-1], word) for word in borrowed]
        edits += [_appended(end, w) for end in _ends(item) for w in self.words[other(item.label)]]
        return self.featuriser.features(post, edits, MOST_CHARACTERS + np.arange(len(edits)))

    def candidates(self, post: ParsedPost, k: int) -> tuple[EditCandidates, list[list[Edit]]]:
        """Also the neighbours' sets of words, which are tried whatever the prior says."""
        sets, end = self.neighbours(post.item, k), _ends(post.item)[-1]
        own = set(self.words[other(post.item.label)])
        borrowed = [word for word in dict.fromkeys(itertools.chain(*sets)) if word not in own]
        parts = [once := self.effect_model.candidates(self._features(post, borrowed))]
        rows = np.argsort(-once.mean, kind="stable")[:_REPEATED]
        for copy in range(1, k):
            share = np.log1p(1 / copy)  # the worth of another copy under sublinear TF
            sites = MOST_CHARACTERS + len(once.edits) + _REPEATED * copy + np.arange(len(rows))
            again = [once.edits[row] for row in rows]
            prior = share * once.mean[rows], share * once.std[rows]
            parts.append(EditCandidates(again, sites, once.free[rows], *prior))
        return EditCandidates.joined(parts), [
            [_appended(end, word) for word in words] for words in sets
        ]


class Padded(Adaptive):
    """Words or hashtags appended to the text or the title, learnt from the model's scores."""

    @staticmethod
    def warm_up_calls(context: AttackContext) -> int:
        sweep = len(LABELS) * (_BAGS + 2 * _FOLLOWED * _LEVELS)
        return SHARED_CALLS + sum(calls for calls, _ in _ROUNDS) + sweep

    def __init__(self, context: AttackContext) -> None:
        self.featuriser, self.padding = context.shared(Featuriser), context.shared(PaddingEdits)

    def plan(self, item: Item, k: int, budget: int) -> Plan:
        candidates, sets = self.padding.candidates((yield from self.featuriser.parse(item)), k)
        rng = rng_for(self.featuriser.seed, "padded", item.id, k)
        bandit = EditBandit(item, candidates, k, self.featuriser.graded, rng)
        yield from bandit.plan(1, halving=False)
        for word in self.padding.triggers[other(item.label)][:1]:
            for end in _ends(item):
                yield rewritten(item, [_appended(end, word)] * k)
        yield from bandit.try_sets(sets)
        yield from bandit.plan(budget, halving=False)
