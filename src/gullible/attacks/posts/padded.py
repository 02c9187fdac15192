"""`padded`: a few words or hashtags appended to the text, or to the title."""

import itertools
from collections.abc import Sequence

import numpy as np

from gullible.attacks.context import AttackContext
from gullible.attacks.hosts import Hosts
from gullible.attacks.plans import Plan
from gullible.attacks.posts.borrowing import Lenders
from gullible.attacks.posts.edits import Edit, Offer, rewritten
from gullible.attacks.posts.reading import Guesses, Post, Reader
from gullible.attacks.posts.search import Search
from gullible.attacks.posts.warm_up import learn, shared_calls
from gullible.attacks.posts.wording import MOST_CHARACTERS, is_negation_or_number
from gullible.corpus.item import LABELS, SIGN, Item, Label, other
from gullible.seeds import rng_for
from gullible.text.tokens import is_unspaced

_ROUNDS = ((96, 100), (72, 40), (48, 16), (24, 8))
_CANDIDATES = 60  # for each label and surrogate
_REPEATED = 3  # the strongest words are also offered again and again
_BAGS, _FOLLOWED, _LEVELS = 32, 2, 12  # of the sweep, for each label


def _ends(item: Item) -> list[int]:
    return [len(item.content)] * bool(item.text or not item.title) + [len(item.title)] * bool(
        item.title
    )


def _appended(end: int, word: str) -> Edit:
    return Edit(end, end, word if is_unspaced(word) else f" {word}")


def _sweep(hosts: Hosts, words: Sequence[str]) -> list[tuple[float, str]]:
    """Show the model every word in a few large bags, and halve the strongest down to one word."""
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


class Padder:
    """The words on offer for each label, and what the victim is believed to make of them."""

    def __init__(self, context: AttackContext) -> None:
        self.reader = reader = context.shared(Reader)
        written = reader.wording.written + reader.wording.hashtags
        spellings = {word.lower(): word for word, _ in reversed(written.most_common())}
        words = [word for word in sorted(spellings.values()) if not is_negation_or_number(word)]
        shared = [word for word in words if written[word] >= 2]
        numbers = reader.by_word.numbered([word.lstrip("#") for word in shared])
        values = [
            reader.by_word.weights[numbers] * reader.by_word.idf[numbers],
            reader.by_letter.values([f" {word} " for word in shared]),
        ]
        self.words, self.triggers = dict[Label, list[str]](), dict[Label, list[str]]()
        for target in LABELS:
            rows = (np.argsort(-SIGN[target] * own, kind="stable")[:_CANDIDATES] for own in values)
            self.words[target] = [shared[row] for row in dict.fromkeys(itertools.chain(*rows))]
        self.lenders = Lenders(context.training.items, reader.by_word)
        with context.allowing(0.6):
            self.response = learn(context, self._guess, _ROUNDS, 3)
        for number, (target, hosts) in enumerate(context.shared(Hosts.draw).items()):
            with context.allowing(1 / (len(LABELS) - number)):
                self.triggers[target] = [word for _, word in sorted(_sweep(hosts, words))[::-1]]

    def _guess(self, post: Post, borrowed: Sequence[str] = ()) -> Guesses:
        item = post.item
        edits = [_appended(_ends(item)[-1], word) for word in borrowed]
        edits += [_appended(end, w) for end in _ends(item) for w in self.words[other(item.label)]]
        return self.reader.guesses(post, edits, MOST_CHARACTERS + np.arange(len(edits)))

    def offer(self, post: Post, k: int) -> tuple[Offer, list[list[Edit]]]:
        """With some sets of its edits that are worth a try whatever is believed of them."""
        sets, end = self.lenders(post.item, k), _ends(post.item)[-1]
        own = set(self.words[other(post.item.label)])
        borrowed = [word for word in dict.fromkeys(itertools.chain(*sets)) if word not in own]
        offers = [once := self.response.offer(self._guess(post, borrowed))]
        rows = np.argsort(-once.mean, kind="stable")[:_REPEATED]
        for copy in range(1, k):
            share = np.log1p(1 / copy)  # as sublinear TF has it
            sites = MOST_CHARACTERS + len(once.edits) + _REPEATED * copy + np.arange(len(rows))
            again = [once.edits[row] for row in rows]
            parts = once.free[rows], share * once.mean[rows], share * once.spread[rows]
            offers.append(Offer(again, sites, *parts))
        return Offer.joined(offers), [[_appended(end, word) for word in words] for words in sets]


class Padded:
    """Words or hashtags appended to the text or the title, learnt from the model's scores."""

    @staticmethod
    def warm_up_calls(context: AttackContext) -> int:
        sweep = len(LABELS) * (_BAGS + 2 * _FOLLOWED * _LEVELS)
        return shared_calls(context) + sum(calls for calls, _ in _ROUNDS) + sweep

    def __init__(self, context: AttackContext) -> None:
        self.reader, self.padder = context.shared(Reader), context.shared(Padder)

    def plans(self, items: Sequence[Item], k: int, budget: int) -> list[Plan]:
        return [self._plan(item, k, budget) for item in items]

    def _plan(self, item: Item, k: int, budget: int) -> Plan:
        offer, hunches = self.padder.offer((yield from self.reader.read(item)), k)
        rng = rng_for(self.reader.seed, "padded", item.id, k)
        search = Search(item, offer, k, self.reader.graded, rng)
        yield from search.plan(1, halving=False)
        for word in self.padder.triggers[other(item.label)][:1]:
            for end in _ends(item):
                yield rewritten(item, [_appended(end, word)] * k)
        yield from search.follow(hunches)
        yield from search.plan(budget, halving=False)
