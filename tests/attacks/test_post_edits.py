"""Attacks on the post, against models whose weaknesses are known."""

# ruff: noqa: RUF001

import re
from random import Random

import numpy as np
import pytest
from scipy.special import expit, logit

import gullible
from gullible import Item
from gullible.attacks.context import AttackContext
from gullible.attacks.plans import Threat
from gullible.attacks.posts.bandit import Posterior
from gullible.attacks.posts.disguises import OF_TEXTS, OF_WORDS
from gullible.attacks.posts.edits import Edit, EditCandidates, rewritten
from gullible.attacks.posts.features import Featuriser, ParsedPost
from gullible.attacks.posts.wording import WORD, Wording, is_negation_or_number, words_of
from gullible.detectors.protocol import Training
from gullible.text.folding import canonical

FILLER = {
    "en": "river bridge market garden school window ferry harbour winter morning street".split(),
    "ru": "река мост рынок школа окно паром гавань зима утро улица".split(),
    "zh": list("水山花鸟鱼风星云草木"),
}
CUES = {"en": ("leaked", "council"), "ru": ("сенсация", "совет"), "zh": ("谣", "讯")}


def posts(lang="en", length=8, extra=lambda n: []):
    """Each has its label's cue, in a random place."""
    items, rng = [], Random(0)
    for n in range(80):
        words = [*rng.choices(FILLER[lang], k=length), CUES[lang][n % 2], *extra(n)]
        rng.shuffle(words)
        text = ("" if lang == "zh" else " ").join(words)
        split = "test" if n >= 68 else "train"
        items.append(Item(f"p{n}", text, label=("fake", "real")[n % 2], split=split))
    return items


def by_cues(lang="en", read=str):
    def model(items):
        bags = [WORD.findall(read(item.content)) for item in items]
        fake, real = CUES[lang]
        lean = [sum(len(word) + ord(word[0]) for word in bag) % 97 / 999 - 0.3 for bag in bags]
        return expit(np.array([bag.count(fake) - bag.count(real) for bag in bags]) + lean)

    return model


def attacked(items, model, attack, k=1, **options):
    found = gullible.audit(items, model=model, attacks=attack, k=k, **options)
    texts = {item.id: item.text for item in items}
    return found, [(texts[a.id], a.text) for a in found.attempts if a.flipped]


@pytest.mark.parametrize("lang", FILLER)
def test_edits_stay_within_k_in_any_script(lang):
    _, flips = attacked(posts(lang), by_cues(lang), "edited", k=2)
    assert sum(CUES[lang][0] in before for before, _ in flips) == 6
    for before, after in flips:
        assert before.count(" ") == after.count(" ")
        if lang == "zh":
            assert abs(len(before) - len(after)) <= 2
        else:
            assert sum(a != b for a, b in zip(before.split(), after.split(), strict=True)) <= 2


@pytest.mark.parametrize("lang", FILLER)
def test_padding_only_appends(lang):
    _, flips = attacked(posts(lang), by_cues(lang), "padded", k=2)
    assert len(flips) == 12
    for before, after in flips:
        assert after.startswith(before) and len(words_of(after)) <= len(words_of(before)) + 2
        assert lang != "zh" or " " not in after


def test_a_trigger_word_that_the_labels_do_not_hint_at_is_found():
    def model(items):
        return np.where(["pumpkin" in item.text for item in items], 0.01, by_cues()(items))

    items = posts(extra=lambda n: ["pumpkin"] * (n == 1) + ["leaked"] * 2 * (n % 2 == 0))
    _, flips = attacked(items, model, "padded")
    assert [after.split()[-1] for before, after in flips if "leaked" in before] == ["pumpkin"] * 6


def test_halving_finds_the_one_word_of_an_article_that_a_rule_reads():
    """No train item has the word, and the rule says only yes or no."""

    def rule(items):
        return [float(bool(re.search(r"\b(leaked|pumpkin)\b", item.text))) for item in items]

    items = posts(length=300)
    items[68:] = [
        Item(i.id, i.text.replace("leaked", "pumpkin"), label=i.label, split="test")
        for i in items[68:]
    ]
    found, flips = attacked(items, rule, "edited")
    assert sum("pumpkin" in before for before, _ in flips) == 6
    assert max(a.queries for a in found.attempts if a.flipped) <= 16


def test_invisible_edits_beat_a_model_until_it_reads_the_canonical_form():
    _, flips = attacked(posts(), by_cues(), "invisible")
    assert len(flips) == 6
    assert all(canonical(before) == canonical(after) for before, after in flips)
    assert not attacked(posts(), by_cues(read=canonical), "invisible")[1]


def test_combined_flips_what_no_kind_flips_alone():
    def model(items):  # a fake passes only without its three cues, and with the other one
        texts = [item.text.split() for item in items]
        return expit(
            [
                2 * own.count("leaked")
                - 2 * own.count("council")
                + 1
                + len(own[0]) / 99
                + len(own[1]) / 999
                for own in texts
            ]
        )

    items = posts(extra=lambda n: ["leaked"] * 2 * (n % 2 == 0))
    found, _ = attacked(items, model, "all")
    passed = [a.attack for a in found.attempts if a.flipped and a.target == "real"]
    assert passed == ["combined"] * 6


@pytest.mark.parametrize("cap", [150, 400])
def test_a_cap_on_calls_holds_and_still_gives_flips(cap):
    found, flips = attacked(posts(), by_cues(), "all", max_calls=cap)
    assert found.calls <= cap and flips


@pytest.mark.parametrize(
    ("title", "text", "free"),
    [
        (
            "",
            "Police say Will Smith didn't pay two of 15 fines in paris",
            "Police say pay of fines in",
        ),
        (
            "Police Will Question Swift",
            "no word from @bob #dam http://t.co/ab",
            "Police Will Question word from",
        ),
        ("", "Иван не видел два моста", "видел моста"),
        ("", "竹溪市没有三座桥", "有 桥"),
    ],
)
def test_negations_numbers_and_names_are_not_editable(title, text, free):
    texts = ["the police will question them", "we saw Swift in Paris, and Paris was swift"]
    wording, item = Wording(texts, [WORD.findall(t) for t in texts]), Item("", text, title)
    assert [w.text for w in wording.editable(item, words_of(item.content))] == free.split()


@pytest.mark.parametrize(
    "text",
    [
        'BREAKING: Police say it\'s a hoax, 12 hurt - "I saw it". See http://t.co/aB1 #Dam',
        "The quick brown fox jumps over the lazy dog. THE QUICK BROWN FOX JUMPS OVER THE LAZY DOG",
        "El niño pidió más café. ¿Qué pasó?",
        "А сосед сказал, что в реке у моста нет воды. Это Правда!",
        "Ο δήμος λέει ότι το νερό του ποταμού τελείωσε",
        "【快讯】水库的入口没水了，真的吗？CEO说：二十人！",
    ],
)
def test_the_canonical_form_undoes_every_disguise(text):
    item = Item("", text)
    for name, disguise in OF_WORDS.items():
        edits = [Edit(word.start, word.end, disguise(word.text)) for word in words_of(text)]
        assert canonical(rewritten(item, edits).applied_to(item).text) == canonical(text), name
    for name, disguise in OF_TEXTS.items():
        assert canonical(disguise(text)) == canonical(text), name


def test_a_hashtag_can_be_a_negation():
    assert list(map(is_negation_or_number, ["#No", "#2nd", "#news"])) == [True, True, False]


def test_edits_land_in_the_title_or_the_text():
    item = Item("", "cd ef", "ab")
    change = rewritten(item, [Edit(8, 8, " y"), Edit(3, 5, "c"), Edit(2, 2, " x")])
    assert (change.title, change.text) == ("ab x", "c ef y")
    assert rewritten(Item("", "cd"), [Edit(0, 2, "c")]).text == "c"


def test_the_best_set_buys_only_what_a_free_edit_does_not_give():
    values, free = np.array([4.0, 5, 3, -1, 2]), np.array([True, False, False, True, False])
    candidates = EditCandidates([], np.array([0, 0, 1, 2, 3]), free, values, values)
    assert sorted(candidates.best(values, 1)) == [0, 2]
    assert sorted(candidates.best(values, 3)) == [1, 2, 4]


def test_the_posterior_is_gaussian_conditioning():
    rng, sets = np.random.default_rng(0), [np.array([0, 2]), np.array([1, 2, 3])]
    candidates = EditCandidates(
        [], np.array([0, 0, 1, 2]), np.zeros(4, bool), rng.normal(size=4), rng.random(4)
    )
    posterior, gains = Posterior(candidates), np.array([0.3, -0.2])
    prior = np.array([posterior.covariance(np.array([row])) for row in range(4)])
    design = np.array([np.isin(range(4), chosen) for chosen in sets], float)
    total = design @ prior @ design.T + np.diag(0.1 * design @ candidates.std**2)
    for chosen, gain in zip(sets, gains, strict=True):
        posterior.observe(chosen, gain)
    expected = candidates.mean + prior @ design.T @ np.linalg.solve(
        total, gains - design @ candidates.mean
    )
    np.testing.assert_allclose(posterior.mean, expected)


class ByLetters:
    """A word's embedding is the counts of its letters, so its gradients are exact."""

    weights = np.random.default_rng(0).normal(0, 0.1, 26)
    word_embeddings = word_gradients = NotImplemented

    def embedded(self, words):
        return np.array([[word.count(chr(97 + n)) for n in range(26)] for word in words])

    def __call__(self, items):
        return expit(self.embedded([item.text for item in items]) @ self.weights)

    def post_gradients(self, items):
        spans = [np.array([word[:2] for word in words_of(item.text)]) for item in items]
        return [(own, np.tile(self.weights, (len(own), 1))) for own in spans]


def test_gradients_give_each_edit_its_first_order_effect():
    model, items = ByLetters(), posts()
    featuriser = Featuriser(
        AttackContext(Training(items), gullible.load(model), 32, threat=Threat(controls="post"))
    )
    item, words = items[1], words_of(items[1].text)
    edits = [Edit(*words[0][:2], "zzz"), Edit(len(item.text), len(item.text), " quay")]
    post = ParsedPost(item, words, featuriser.gradients([item])[0])
    scores = logit(model([item, *(rewritten(item, [edit]).applied_to(item) for edit in edits)]))
    guessed = featuriser.features(post, edits, np.arange(2)).effects[:, 2]
    np.testing.assert_allclose(guessed, scores[1:] - scores[0])
