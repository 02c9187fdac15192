"""The whole loop on a synthetic corpus: a user's model, audited, hardened and audited again."""

from pathlib import Path
from typing import Any

lazy from sklearn.feature_extraction.text import TfidfVectorizer
lazy from sklearn.linear_model import LogisticRegression
lazy from sklearn.pipeline import make_pipeline

from gullible.api.auditing import audit
from gullible.api.hardening import compare, harden
from gullible.api.options.public import public
from gullible.api.reading import data
from gullible.api.results import Place, Report
from gullible.corpus.demo import demo_corpus
from gullible.corpus.splits import split_corpus
from gullible.detectors.adapters.scikit_learn import as_document
from gullible.progress import note
from gullible.studies.compare import Comparison

_TRAINED_ON = 400  # items
_AUDITED: dict[str, Any] = {"limit": 120, "max_length": 280}


@public
def demo(out: Place = "gullible-demo", *, seed: int = 0, force: bool = False) -> Report[Comparison]:
    """Audit a scikit-learn model into `out`, and put the corpus, a defence and a comparison beside it."""
    folder, corpus = Path(out), demo_corpus(seed)
    known = split_corpus(corpus, seed).train[:_TRAINED_ON]
    pipeline = make_pipeline(TfidfVectorizer(sublinear_tf=True), LogisticRegression(alpha=0.1))
    pipeline.fit(list(map(as_document, known)), [item.label for item in known])
    shared: dict[str, Any] = {"model": pipeline, "trained_on": known, "seed": seed, "force": force}
    note(repr(audit(corpus, folder, **shared, **_AUDITED)).splitlines()[0])
    data(corpus, export=folder / "threads.jsonl", force=force)
    harden(corpus, folder / "defence", **shared)
    audit(corpus, folder / "after", defence=folder / "defence", **shared, **_AUDITED)
    return compare(folder, folder / "after", folder / "comparison", force=force)
