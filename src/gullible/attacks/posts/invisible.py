"""`invisible`: edits that leave the post reading the same, and so cost nothing against k."""

from collections.abc import Sequence

import numpy as np

from gullible.attacks.context import AttackContext
from gullible.attacks.plans import Change, Plan
from gullible.attacks.posts.disguises import OF_TEXTS, OF_WORDS
from gullible.attacks.posts.edits import Edit, Offer, rewritten
from gullible.attacks.posts.reading import Guesses, Post, Reader
from gullible.attacks.posts.search import Search
from gullible.attacks.posts.warm_up import gains_on, hosts_as_posts, learn, shared_calls
from gullible.attacks.posts.wording import Word, words_of
from gullible.corpus.item import Item
from gullible.scripts import LINKS
from gullible.seeds import rng_for

_STYLES = (*OF_WORDS, *OF_TEXTS)
_HOSTS, _HOSTS_WITHOUT_GRADES = 4, 12  # for each style
_ROUNDS = ((24, 40),)
_IN_USE = 4  # the styles that the search chooses among, word by word
_MIXTURES = 2


def _disguised(word: Word, style: str) -> Edit:
    return Edit(word.start, word.end, OF_WORDS[style](word.text))


def _restyled(item: Item, change: Change, style: str) -> Change:
    edited, disguise = change.applied_to(item), OF_TEXTS[style]
    return Change(title=disguise(edited.title), text=disguise(edited.text))


def _throughout(post: Post, style: str) -> Change:
    if style in OF_TEXTS:
        return _restyled(post.item, Change(), style)
    return rewritten(post.item, [_disguised(word, style) for word in post.words])


class Disguiser:
    """The styles that move the victim, strongest first, and what it makes of each disguised word."""

    def __init__(self, context: AttackContext) -> None:
        self.reader = context.shared(Reader)
        wanted = _HOSTS if self.reader.graded else _HOSTS_WITHOUT_GRADES
        count = context.afford(wanted * len(_STYLES), 0.7) // len(_STYLES)
        cases, self.styles = context.shared(hosts_as_posts)[:count], list(_STYLES)
        if cases:
            tried = [(h, _throughout(p, s).applied_to(p.item)) for s in _STYLES for h, p in cases]
            gains = np.abs(gains_on(*zip(*tried, strict=True))).reshape(len(_STYLES), -1)
            least = cases[0][0].resolution if self.reader.graded else -1  # a flip is all that shows
            order = np.argsort(-gains.mean(axis=1).round(6), kind="stable")
            self.styles = [_STYLES[row] for row in order if gains[row].max() > least]
        self.in_use = [style for style in self.styles if style in OF_WORDS][:_IN_USE]
        self.response = learn(context, self._guess, _ROUNDS, 4)

    def _guess(self, post: Post) -> Guesses:
        """Links are left to work."""
        links = {n for link in LINKS.finditer(post.item.content) for n in range(*link.span())}
        found = (
            edit
            for word in post.words
            if word.start not in links
            for style in self.in_use
            if (edit := _disguised(word, style)).new != word.text
        )
        edits = list(dict.fromkeys(found))
        return self.reader.guesses(post, edits, np.array([edit.start for edit in edits], int))

    def offer(self, post: Post) -> Offer:
        return self.response.offer(self._guess(post), free=True)


class Invisible:
    """Look-alike letters, full width, hidden characters, case and spacing: the post reads the same."""

    @staticmethod
    def warm_up_calls(context: AttackContext) -> int:
        own = _HOSTS_WITHOUT_GRADES * len(_STYLES) + sum(calls for calls, _ in _ROUNDS)
        return shared_calls(context) + own

    def __init__(self, context: AttackContext) -> None:
        self.reader, self.disguiser = context.shared(Reader), context.shared(Disguiser)
        self.first_k = min(context.threat.ks)

    def plans(self, items: Sequence[Item], k: int, budget: int) -> list[Plan]:
        return [self._plan(item, k, budget) for item in items]

    def _plan(self, item: Item, k: int, budget: int) -> Plan:
        if k > self.first_k:
            return  # a larger k allows nothing more
        rng, styles = rng_for(self.reader.seed, "invisible", item.id), self.disguiser.styles
        post = (
            (yield from self.reader.read(item))
            if styles
            else Post(item, words_of(item.content), None)
        )
        search = Search(item, self.disguiser.offer(post), 0, self.reader.graded, rng)
        yield from search.plan(2, halving=False)
        for style in styles[: budget // 2]:
            yield _throughout(post, style)
        # Also where no style moved a host: this item may be the one that a defence misreads.
        for _ in range(_MIXTURES):
            drawn = rng.choice(list(OF_WORDS), len(post.words)).tolist()
            change = rewritten(item, map(_disguised, post.words, drawn))
            yield _restyled(item, change, str(rng.choice(list(OF_TEXTS))))
        yield from search.plan(budget, halving=False)
