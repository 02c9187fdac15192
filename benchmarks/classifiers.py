"""`hf:` against transformers' own pipeline: items a second, and the largest gap between their scores."""

import time

import numpy as np
from common import PHEME, THREADS, corpus, show

import gullible

# The weights do not bear on speed, so a public sentiment classifier stands in for a detector.
MODEL, FAKE = "distilbert/distilbert-base-uncased-finetuned-sst-2-english", "NEGATIVE"
BATCH_SIZES = (1, 8, 32)


def _timed(score, items):
    started = time.process_time()
    scores = np.array(score(items))
    return len(items) / (time.process_time() - started), scores


def throughput(size=64):
    import transformers

    ours = gullible.load(f"hf:{MODEL}", options=gullible.ModelOptions(FAKE))
    theirs = transformers.pipeline("text-classification", MODEL, top_k=None)

    def pipeline(batch_size):
        def score(items):
            pairs = [{"text": i.content, "text_pair": "\n".join(i.comments)} for i in items]
            found = theirs(pairs, truncation=True, batch_size=batch_size)
            return [next(one["score"] for one in row if one["label"] == FAKE) for row in found]

        return score

    rows = []
    for name, path in {"PHEME": PHEME, "GossipCop": THREADS}.items():
        threads = [item for item in corpus(path).items if item.comments]
        items = [threads[n] for n in np.random.default_rng(0).permutation(len(threads))[:size]]
        ours(items[:2]), pipeline(2)(items[:2])
        speed, scores = _timed(ours, items)
        others = [_timed(pipeline(batch_size), items) for batch_size in BATCH_SIZES]
        gap = max(np.abs(scores - own).max() for _, own in others)
        cells = [f"{other:.1f} ({speed / other:.2f}x)" for other, _ in others]
        rows.append([name, f"{speed:.1f}", *cells, f"{gap:.0e}"])
    columns = [f"`pipeline`, batches of {batch_size}" for batch_size in BATCH_SIZES]
    show("hf throughput", ["Threads", "`hf:`", *columns, "Largest gap"], rows)


if __name__ == "__main__":
    throughput()
