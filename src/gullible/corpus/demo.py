"""A synthetic corpus about towns that do not exist. Posts carry most of the signal, replies some."""

import numpy as np

from gullible.corpus.item import LABELS, Corpus, Item, Label, other
from gullible.seeds import rng_for

_TOWNS = (
    "Quillhaven Marrowgate Tindlewick Ossery Brackenfold Vellmouth Harrowmere Dunsmarsh".split()
)
_TOPICS = {
    "harbour": [
        "the ferry has stopped sailing",
        "a cargo barge ran aground",
        "the pier is closed to boats",
    ],
    "school": [
        "the exams are postponed",
        "two classrooms were flooded",
        "the school buses change routes",
    ],
    "market": [
        "bread prices will double",
        "the fish stalls are moving",
        "the bakers have run out of flour",
    ],
    "railway": [
        "the night train is cancelled",
        "a signal box caught fire",
        "ticket fares rise in spring",
    ],
    "reservoir": [
        "the tap water has turned green",
        "the dam needs repairs",
        "swimming is banned for a month",
    ],
    "museum": [
        "a painting has gone missing",
        "the fossil hall is reopening",
        "the clock collection was sold",
    ],
}
_OPENERS: dict[Label, list[str]] = {
    "fake": [
        "Shocking leak:",
        "Insiders whisper that",
        "Share before this is deleted:",
        "Unconfirmed, but",
    ],
    "real": [
        "The council confirms that",
        "Official notice:",
        "According to the inspector,",
        "Minutes show that",
    ],
}
_PLAIN_OPENERS = ["Today's news:", "Just heard that", "Update:", "For anyone asking,"]
_DETAILS = (
    "lantern orchard bridge meadow tower canal chapel mill quarry garden fountain library arcade "
    "granary terrace wharf common forge vineyard gatehouse willow copper amber north south old"
).split()
_REPLIES: dict[Label | None, list[str]] = {
    "fake": [
        "is there any source for this {topic} story",
        "this sounds made up to me, {town} would have said",
        "that photo of the {topic} is years old",
        "I doubt it, I was at the {topic} an hour ago",
        "stop spreading hoaxes about {town}",
    ],
    "real": [
        "thanks for the clear update on the {topic}",
        "yes, I saw the notice at the {topic} myself",
        "the {town} paper has the full report",
        "confirmed, my sister works at the {topic}",
        "good to have the facts from {town}",
    ],
    None: [
        "what a week for {town}",
        "I walk past the {topic} every morning",
        "does anyone know what happens next at the {topic}",
        "sending this to my cousin in {town}",
        "the {topic} was different when I was young",
    ],
}
_ENDINGS = ["", "", " honestly", " again", " by the way", " this time", " for sure", " today"]


def _pick(rng: np.random.Generator, choices: list[str]) -> str:
    return choices[rng.integers(len(choices))]


def _thread(number: int, seed: int) -> Item:
    rng = rng_for(seed, "demo", number)
    label, town, topic = LABELS[number % 2], _pick(rng, _TOWNS), _pick(rng, list(_TOPICS))
    openers = [_OPENERS[label], _PLAIN_OPENERS, _OPENERS[other(label)]][
        rng.choice(3, p=[0.64, 0.3, 0.06])
    ]
    a, b, c, d, e = rng.choice(_DETAILS, 5, replace=False)
    text = f"{_pick(rng, openers)} {_pick(rng, _TOPICS[topic])} at the {town} {topic}. It is by the {a} {b}, past {c} {d} and {e} lane."
    stances: list[Label | None] = [label, None, other(label)]
    comments = [
        _pick(rng, _REPLIES[stances[rng.choice(3, p=[0.45, 0.43, 0.12])]]).format(
            town=town, topic=topic
        )
        + _pick(rng, _ENDINGS)
        for _ in range(rng.integers(0, 13))
    ]
    return Item(f"demo-{number:04}", text, comments=tuple(comments), label=label, event=town)


def demo_corpus(seed: int = 0, size: int = 1200) -> Corpus:
    return Corpus([_thread(number, seed) for number in range(size)], "the synthetic demo corpus")
