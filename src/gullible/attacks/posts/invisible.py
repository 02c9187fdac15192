"""`invisible`: edits that leave the post reading the same, and so cost nothing against k."""

import numpy as np

from gullible.attacks.context import AttackContext
from gullible.attacks.plans import Adaptive, Change, Plan
from gullible.attacks.posts.bandit import EditBandit
from gullible.attacks.posts.disguises import OF_TEXTS, OF_WORDS
from gullible.attacks.posts.edits import Edit, EditCandidates, rewritten
from gullible.attacks.posts.features import EditFeatures, Featuriser, ParsedPost
from gullible.attacks.posts.warm_up import SHARED_CALLS, fit_effect_model, gains_on, hosts_as_posts
from gullible.attacks.posts.wording import Word, words_of
from gullible.corpus.item import Item
from gullible.scripts import LINKS
from gullible.seeds import rng_for

_STYLES = (*OF_WORDS, *OF_TEXTS)
_HOSTS, _HOSTS_UNGRADED = 4, 12  # for each style
_ROUNDS = ((24, 40),)  # see `fit_effect_model`
_IN_USE = 4  # the styles that the bandit chooses among, word by word
_MIXTURES = 2


def _disguised(word: Word, style: str) -> Edit:
    return Edit(word.start, word.end, OF_WORDS[style](word.text))


def _restyled(item: Item, change: Change, style: str) -> Change:
    edited, disguise = change.applied_to(item), OF_TEXTS[style]
    return Change(title=disguise(edited.title), text=disguise(edited.text))


def _throughout(post: ParsedPost, style: str) -> Change:
    if style in OF_TEXTS:
        return _restyled(post.item, Change(), style)
    return rewritten(post.item, [_disguised(word, style) for word in post.words])


class InvisibleEdits:
    """The styles that move the victim, strongest first, with a prior on each disguised word."""

    def __init__(self, context: AttackContext) -> None:
        self.featuriser = context.shared(Featuriser)
        wanted = _HOSTS if self.featuriser.graded else _HOSTS_UNGRADED
        count = context.afford(wanted * len(_STYLES), 0.7) // len(_STYLES)
        cases, self.styles = context.shared(hosts_as_posts)[:count], list(_STYLES)
        if cases:
            tried = [(h, _throughout(p, s).applied_to(p.item)) for s in _STYLES for h, p in cases]
            gains = np.abs(gains_on(*zip(*tried, strict=True))).reshape(len(_STYLES), -1)
            least = (
                cases[0][0].resolution if self.featuriser.graded else -1
            )  # a flip is all that shows
            order = np.argsort(-gains.mean(axis=1).round(6), kind="stable")
            self.styles = [_STYLES[row] for row in order if gains[row].max() > least]
        self.in_use = [style for style in self.styles if style in OF_WORDS][:_IN_USE]
        self.effect_model = fit_effect_model(context, self._features, _ROUNDS, 4)

    def _features(self, post: ParsedPost) -> EditFeatures:
        """Links are not disguised, so that they still work."""
        links = {n for link in LINKS.finditer(post.item.content) for n in range(*link.span())}
        found = (
            edit
            for word in post.words
            if word.start not in links
            for style in self.in_use
            if (edit := _disguised(word, style)).new != word.text
        )
        edits = list(dict.fromkeys(found))
        return self.featuriser.features(post, edits, np.array([edit.start for edit in edits], int))

    def candidates(self, post: ParsedPost) -> EditCandidates:
        return self.effect_model.candidates(self._features(post), free=True)


class Invisible(Adaptive):
    """Look-alike letters, full width, hidden characters, case and spacing: the post reads the same."""

    @staticmethod
    def warm_up_calls(context: AttackContext) -> int:
        own = _HOSTS_UNGRADED * len(_STYLES) + sum(calls for calls, _ in _ROUNDS)
        return SHARED_CALLS + own

    def __init__(self, context: AttackContext) -> None:
        self.featuriser, self.invisible_edits = (
            context.shared(Featuriser),
            context.shared(InvisibleEdits),
        )
        self.first_k = min(context.threat.ks)

    def plan(self, item: Item, k: int, budget: int) -> Plan:
        if k > self.first_k:
            return  # a larger k allows nothing more
        rng, styles = (
            rng_for(self.featuriser.seed, "invisible", item.id),
            self.invisible_edits.styles,
        )
        post = (
            (yield from self.featuriser.parse(item))
            if styles
            else ParsedPost(item, words_of(item.content), None)
        )
        bandit = EditBandit(
            item, self.invisible_edits.candidates(post), 0, self.featuriser.graded, rng
        )
        yield from bandit.plan(2, halving=False)
        for style in styles[: budget // 2]:
            yield _throughout(post, style)
        # Also where no style moved a host: this item may be the one that a defence misreads.
        for _ in range(_MIXTURES):
            drawn = rng.choice(list(OF_WORDS), len(post.words)).tolist()
            change = rewritten(item, map(_disguised, post.words, drawn, strict=True))
            yield _restyled(item, change, str(rng.choice(list(OF_TEXTS))))
        yield from bandit.plan(budget, halving=False)
