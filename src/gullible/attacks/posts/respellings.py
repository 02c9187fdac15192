"""What one word may become: a typo, a typo that is another word, another form of it, or a near-synonym."""

from collections import Counter, defaultdict
from importlib.resources import files
from itertools import takewhile
from random import Random

from gullible.attacks.posts.surrogate import WordModel
from gullible.attacks.posts.wording import Wording, is_negation_or_number
from gullible.text.tokens import is_unspaced

_STEM, _ENDING = 4, 3  # letters: the fewest that two forms of a word share, and the most after them
_NEIGHBOURS = 3  # for each label
_STROKES = 6  # Unicode lists Chinese characters by radical and strokes, so near ones look alike


def _deletions(word: str) -> list[str]:
    """A short word is lost with its first letter."""
    return [word[:place] + word[place + 1 :] for place in range(len(word) < _STEM, len(word))]


def _is_one_slip(word: str, other: str) -> bool:
    """Of two that share a deletion: one letter added, dropped or changed, or two transposed."""
    wrong = [place for place, pair in enumerate(zip(word, other, strict=False)) if len({*pair}) > 1]
    if len(word) != len(other) or len(wrong) == 1:
        return True
    return len(wrong) == 2 and word[wrong[0] : wrong[1] + 1] == other[wrong[0] : wrong[1] + 1][::-1]


def _is_form_of(word: str, other: str) -> bool:
    """They differ in their endings alone, as `claim`, `claims` and `claimed` do."""
    stem = sum(takewhile(bool, (a == b for a, b in zip(word, other, strict=False))))
    shorter, longer = sorted([len(word), len(other)])
    return stem >= max(_STEM, shorter - 1, longer - _ENDING)


def _cased_like(word: str, new: str) -> str:
    if word.isupper() and len(word) > 1:
        return new.upper()
    return new.capitalize() if word[0].isupper() else new


class Respellings:
    def __init__(self, wording: Wording, model: WordModel, typos: int) -> None:
        self.wording, self.model, self.typos = wording, model, typos
        self.synonyms, self._near = defaultdict[str, list[str]](list), defaultdict(list)
        for line in files(__package__).joinpath("synonyms.txt").read_text("utf-8").splitlines():
            for word in (group := line.split()):
                self.synonyms[word] += [other for other in group if other != word]
        common = [word for word in model.numbers if len(word) > 1 and wording.is_common(word)]
        self._forms = defaultdict[str, list[str]](list)
        for word in common:
            self._forms[word[:_STEM]].append(word)
            for key in (word, *_deletions(word)):
                self._near[key].append(word)
        follows = Counter(word[n : n + 2] for word in common for n in range(len(word) - 1))
        self._after = defaultdict[str, str](str)  # the letters seen after each: so, of its script
        for pair in follows:
            self._after[pair[0]] += pair[1]
        self._found = dict[str, list[str]]()

    def __call__(self, word: str) -> list[str]:
        if word not in self._found:
            lower = word.lower()
            found = self._characters(word) if is_unspaced(word) else self._words(lower)
            kept = (new for new in found if new != lower and not is_negation_or_number(new))
            self._found[word] = [_cased_like(word, new) for new in dict.fromkeys(kept)]
        return self._found[word]

    def _strongest(self, words: list[str]) -> list[str]:
        numbers = self.model.numbered(words)
        order = (self.model.weights[numbers] * self.model.idf[numbers]).argsort(kind="stable")
        return [words[row] for row in (*order[:_NEIGHBOURS], *order[-_NEIGHBOURS:])]

    def _characters(self, character: str) -> list[str]:
        if not "\u4e10" <= character[0] <= "\u9fef":
            return ["", 2 * character]
        near = [chr(ord(character[0]) + step) for step in range(-_STROKES, _STROKES + 1)]
        known = [c for c in near if c in self.model.numbers and self.wording.is_common(c)]
        return ["", 2 * character, *self._strongest(known)]

    def _words(self, word: str) -> list[str]:
        if len(word) < 2 or not any(map(str.isalpha, word)):
            return []
        slips = {other for key in (word, *_deletions(word)) for other in self._near.get(key, ())}
        forms = (other for other in self._forms.get(word[:_STEM], ()) if _is_form_of(word, other))
        near = sorted({*forms, *(other for other in slips if _is_one_slip(word, other))} - {word})
        near = self._strongest(near) if len(near) > 2 * _NEIGHBOURS else near
        return [*self._typos(word), *near, *self.synonyms.get(word, ())]

    def _typos(self, word: str) -> list[str]:
        """Slips that keep the first letter, and give no word of the corpus."""
        rng, found = Random(word), []
        for number in range(self.typos):
            place = rng.randrange(1, len(word))
            head, letter, tail = word[:place], word[place], word[place + 1 :]
            other = rng.choice(self._after.get(head[-1]) or letter)
            slips = (
                head + other + letter + tail,
                head + tail[:1] + letter + tail[1:],
                head + other + tail,
                head + tail,
            )
            found.append(slips[number % len(slips) if len(word) > 3 else 0])
        found = [new for new in found if new not in self.model.numbers and new != word]
        return [new for new in found if new not in self.wording.names] or [word + word[-1]]
