"""The whole loop on a synthetic corpus: train, audit, harden, audit again, compare."""

from pathlib import Path

from gullible.api.auditing import audit
from gullible.api.hardening import compare, harden
from gullible.api.reading import data
from gullible.api.results import Place, Report
from gullible.corpus.demo import demo_corpus
from gullible.progress import note
from gullible.studies.compare import Comparison


def demo(
    out: Place = "gullible-demo", *, encoder: str | None = None, seed: int = 0, force: bool = False
) -> Report[Comparison]:
    """Write the first audit to `out`, and beside it the corpus, the defence and the comparison."""
    folder, corpus = Path(out), demo_corpus(seed)
    note(repr(audit(corpus, folder, encoder=encoder, seed=seed, force=force)).splitlines()[0])
    data(corpus, export=folder / "threads.jsonl", force=force)
    harden(
        corpus, folder / "hardened", model=folder / "model", encoder=encoder, seed=seed, force=force
    )
    audit(
        corpus, folder / "after", model=folder / "hardened", encoder=encoder, seed=seed, force=force
    )
    return compare(folder, folder / "after", folder / "comparison", force=force)
