"""The words of a post, and which of them carry its claim: negations, numbers and names."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import regex

from gullible.corpus.item import Item
from gullible.scripts import LETTER, LINKS, UNSPACED

MOST_CHARACTERS = 20_000  # of a post: words past this are left alone

WORD = regex.compile(rf"{LETTER}+|[{UNSPACED}]\p{{M}}*", regex.V1)
_HASHTAG = regex.compile(rf"#{LETTER}+", regex.V1)
_IN_A_SENTENCE = regex.compile(r"(?<=[\p{Ll},] )\p{Lu}\p{L}+")
_OPENS_A_SENTENCE = regex.compile(r"(?r)(?:^|[.!?:|\n\u2026\p{Pd}\"\u201c\u2018])[^\p{L}\p{N},]*")
_FIXED = regex.compile(
    rf"""(?i:{LINKS.pattern}) | [@\#][\w-]+ | &\w+; | \b[a-z0-9]+(?:\.[a-z]{{2,}})+\b
    | \b\w+n['\u2019]t\b | \bn['\u2019]""",
    regex.VERBOSE,
)
_FIXED_UNSPACED = regex.compile(
    r"""# Chinese has no capitals. Titles, a common surname and what follows, a place before its kind:
    《[^》]{1,30}》 | [王李张刘陈杨黄赵吴周徐孙马朱胡郭何林罗郑梁谢宋唐韩冯邓曹彭]\p{Han}{1,2}
    | \p{Han}{1,2}[省市县区镇乡村州国街港]
    | [\d\p{Numeric_Type=Numeric}两]\p{Han}  # a number's unit
    | ない|ません|ไม่""",
    regex.VERBOSE,
)
_NEGATIONS = """no not never none nor neither nobody nothing nowhere cannot without non hardly barely
scarcely dont doesnt didnt isnt arent wasnt werent wont cant couldnt wouldnt shouldnt hasnt havent
hadnt aint don doesn didn isn aren wasn weren couldn wouldn shouldn hasn haven hadn ain
 deny denies denied false untrue
ni nunca jamás nadie nada ningún ninguna ninguno sin tampoco não nem nenhum nenhuma ninguém sem
ne pas jamais rien aucun aucune sans nicht kein keine keinen keinem keiner nie niemals nichts nein
niemand ohne mai nessuno nessuna niente senza niet geen nooit değil yok hiç tidak bukan belum không
не нет ни никогда никто ничего без нельзя ні немає δεν μη μην όχι ποτέ χωρίς ούτε
لا لم لن ليس ما غير نه نیست לא אין नहीं न मत 안 못 不 没 沒 无 無 非 未 别 別 勿 否 莫"""
_NUMBERS = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen
fifteen sixteen seventeen eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety
hundred hundreds thousand thousands million millions billion billions trillion dozen dozens half
once twice double triple percent first second third fourth fifth sixth seventh eighth ninth tenth
cero uno dos tres cuatro cinco seis siete ocho nueve diez veinte cien ciento cientos mil miles millón
millones dois duas três quatro sete oito nove dez cem milhão milhões deux trois quatre cinq sept huit
neuf dix vingt cent mille eins zwei drei vier fünf sechs sieben acht neun zehn hundert tausend
один одна два две три четыре пять шесть семь восемь девять десять сто тысяча тысячи тысяч миллион
миллиона миллионов δύο τρία τρεις τέσσερα πέντε δέκα εκατό χίλια 两 兩 半"""
_KEPT = frozenset(f"{_NEGATIONS} {_NUMBERS}".split())


class Word(NamedTuple):
    start: int  # in the item's `content`
    end: int
    text: str


def words_of(content: str) -> list[Word]:
    """In a script without spaces, each character is a word."""
    return [
        Word(found.start(), found.end(), found[0])
        for found in WORD.finditer(content[:MOST_CHARACTERS])
    ]


def is_negation_or_number(word: str) -> bool:
    return word.lower().lstrip("#") in _KEPT or any(map(str.isnumeric, word))


def _is_in_capitals(line: str) -> bool:
    """As a headline is, so that a capital does not mark a name."""
    initials = [word[0] for word in line.split() if len(word) > 3 and word[0].isalpha()]
    return len(initials) >= 3 and all(map(str.isupper, initials))


class Wording:
    """How a corpus writes its words. A name is a word that it mostly capitalises within sentences."""

    def __init__(self, texts: Sequence[str], words: Sequence[Sequence[str]]) -> None:
        self.written, self.hashtags, named = Counter[str](), Counter[str](), Counter[str]()
        for text, own in zip(texts, words, strict=True):
            self.written.update(own)
            self.hashtags.update(_HASHTAG.findall(text))
            for line in text.splitlines():
                if not _is_in_capitals(line[:200]):
                    named.update(map(str.lower, _IN_A_SENTENCE.findall(line)))
        self.names = {word for word, count in named.items() if count >= self.written[word]}

    def is_common(self, word: str) -> bool:
        """Whether this word, in lower case, may be written in another's place."""
        return word not in self.names and word.isalpha() and not is_negation_or_number(word)

    def editable(self, item: Item, words: Sequence[Word]) -> list[Word]:
        """The words that may be misspelt or swapped. In doubt, a word is taken for a name."""
        content, fixed = item.content[:MOST_CHARACTERS], set[int]()
        unspaced = () if content.isascii() else _FIXED_UNSPACED.finditer(content, overlapped=True)
        for found in (*_FIXED.finditer(content), *unspaced):
            fixed.update(range(*found.span()))
        headline = len(item.title or content) if _is_in_capitals(item.title or content) else 0

        def is_free(word: Word) -> bool:
            lower = word.text.lower()
            if word.start in fixed or lower in self.names or is_negation_or_number(lower):
                return False
            if word.text == lower:
                return True
            opens = word.end <= headline or _OPENS_A_SENTENCE.match(content, 0, word.start)
            return bool(opens) and self.written[lower] > 0

        return list(filter(is_free, words))
