import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from nltk.translate.bleu_score import SmoothingFunction, sentence_bleu
from sklearn.feature_extraction.text import TfidfVectorizer

from gullible import GullibleError
from gullible.text.encoder import ENGLISH, MULTILINGUAL, Encoder
from gullible.text.language import encoder_for
from gullible.text.ngrams import Grams, Tfidf
from gullible.text.quality import bleu
from gullible.text.tokens import tokenise
from gullible.text.topics import Topics
from gullible.text.vocabulary import Vocabulary
from gullible.text.words import file_vectors


def test_tokens_in_several_scripts():
    assert tokenise("@Bob don\u2019t &amp; see HTTPS://a.b/c #Tag 新闻 हिन्दी") == [
        "@user",
        "don't",
        "&",
        "see",
        "http://link",
        "#tag",
        "新",
        "闻",
        "हिन्दी",
    ]


@given(st.text() | st.text("ab'@#&; :/htp\u2019"))
def test_joined_tokens_tokenise_the_same(text):
    assert tokenise(" ".join(tokenise(text))) == tokenise(text)


def test_hashed_tfidf_gives_scikit_learns_similarities(corpus):
    texts = [item.text for item in corpus.items[:20]]
    ours = Tfidf.fit(Grams("word", 2), texts)[1]
    theirs = TfidfVectorizer(
        tokenizer=tokenise, token_pattern=None, ngram_range=(1, 2), min_df=2, sublinear_tf=True
    ).fit_transform(texts)
    assert (ours @ ours.T).toarray() == pytest.approx((theirs @ theirs.T).toarray(), abs=1e-5)


@given(st.lists(st.text(max_size=8), min_size=1, max_size=5))
def test_no_n_gram_spans_two_texts(texts):
    grams = Grams("character", 5)
    assert all(
        (grams.counts(texts)[[n]] != grams.counts([text])).nnz == 0 for n, text in enumerate(texts)
    )


def test_bleu_agrees_with_nltk(corpus):
    references = [comment for item in corpus.items[:9] for comment in item.comments]
    texts = [
        *(item.text for item in corpus.items[:9]),
        *corpus.items[50].comments,
        "the",
        "zebra",
        "the the the",
    ]
    smooth = SmoothingFunction().method1
    expected = [
        sentence_bleu(list(map(tokenise, references)), tokenise(text), (0.5, 0.5), smooth)
        for text in texts
    ]
    assert bleu(texts, references) == pytest.approx(expected)


def test_a_vector_depends_on_neither_batch_mates_nor_the_cache(
    encoder, corpus, tmp_path, monkeypatch
):
    texts = [item.text for item in corpus.items[:40]] + [""]
    together = Encoder(encoder).encode(texts)
    monkeypatch.setenv("GULLIBLE_CACHE", str(tmp_path))
    alone = Encoder(encoder)
    assert np.vstack([alone.encode([text]) for text in texts]) == pytest.approx(together, abs=1e-3)
    warm = Encoder(encoder)
    assert (warm.encode(texts) == alone.encode(texts)).all()
    assert "_model" not in vars(warm)


@pytest.mark.parametrize(
    "damage",
    [
        lambda old: b"junk" * 999,
        lambda old: old[:5000],
        lambda old: old[:-60] + b"\xff" * 50 + old[-10:],
    ],
)
def test_a_damaged_cache_is_rebuilt(encoder, tmp_path, monkeypatch, damage):
    monkeypatch.setenv("GULLIBLE_CACHE", str(tmp_path))
    before = Encoder(encoder).encode(["the ferry", "the dam"])
    for path in tmp_path.glob("vectors/*"):
        path.write_bytes(damage(path.read_bytes()))
    assert Encoder(encoder).encode(["the ferry", "the dam"]) == pytest.approx(before, abs=1e-3)


def test_two_processes_share_a_store(tmp_path):
    from gullible.storage.store import Store

    script = "import sys, pathlib, gullible.storage.store as c\nfor n in range(300): c.Store(pathlib.Path(sys.argv[1])).put({f'{sys.argv[2]}{n}'.encode(): b'v'})"
    writers = [
        subprocess.Popen([sys.executable, "-c", script, tmp_path / "s", name]) for name in "ab"
    ]
    assert [writer.wait() for writer in writers] == [0, 0]
    assert (
        len(Store(tmp_path / "s").get([f"{name}{n}".encode() for name in "ab" for n in range(300)]))
        == 600
    )


def test_a_missing_encoder_says_what_to_do(process, threads_file):
    done = process("train", threads_file, "--out", "m", "--encoder", "nobody/absent")
    assert done.returncode == 2
    assert "give its folder" in done.stderr


def test_the_default_encoder_follows_the_language(monkeypatch):
    monkeypatch.delenv("GULLIBLE_ENCODER")
    assert encoder_for(["Police say that the bridge is closed"]) == ENGLISH
    assert (
        encoder_for(["La policía dice que el puente está cerrado"])
        == encoder_for(["警方称大桥已关闭"])
        == MULTILINGUAL
    )


def test_word_vector_files_agree(tmp_path):
    vocabulary, rows = (
        Vocabulary(["<pad>", "<unknown>", "cat", "dog"]),
        {"dog": [1.0, 2.0], "Cat": [3.0, -1.0]},
    )
    text = "".join(f"{word} {a} {b}\n" for word, (a, b) in rows.items())
    (tmp_path / "glove.txt").write_text(text)
    (tmp_path / "w2v.txt").write_text("2 2\n" + text)
    (tmp_path / "w2v.bin").write_bytes(
        b"2 2\n"
        + b"".join(
            w.encode() + b" " + np.array(v, "<f4").tobytes() + b"\n" for w, v in rows.items()
        )
    )
    for path in tmp_path.iterdir():
        vectors = file_vectors(vocabulary, path)
        assert vectors / vectors[3, 0] == pytest.approx(np.array([[0, 0], [0, 0], [3, -1], [1, 2]]))
    (tmp_path / "bad.txt").write_text("cat 1 2\ndog 1 x")
    with pytest.raises(GullibleError, match=r"bad\.txt"):
        file_vectors(vocabulary, tmp_path / "bad.txt")


def test_coherency_is_high_on_topic_and_zero_with_no_topic():
    topics = Topics.fit(
        ["ferry barge harbour pier boats", "exams school classroom teacher pupils"] * 40, 0
    )
    on, off, none = topics.coherency(
        ["ferry harbour boats"] * 3, ["barge pier", "school teacher", "and so on"]
    )
    assert on > 0.9 > 0.4 > off > none == 0


def test_an_html_escape_of_any_size_is_tokenised():
    assert tokenise(f"a &#{'9' * 5000}; &#98;") == ["a", "\ufffd", "b"]
