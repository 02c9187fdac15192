"""Run benchmarks by name: python benchmarks/run.py PART...  `docs/performance.md` lists the data needed."""

import sys
import time
from pkgutil import resolve_name

PARTS = {
    "detectors": "accuracy:detectors",
    "networks": "accuracy:networks",
    "structure": "accuracy:structure",
    "trees": "accuracy:trees",
    "fine-tuning": "fine_tuning:accuracy",
    "trainer": "fine_tuning:beside_trainer",
    "events": "accuracy:events",
    "articles": "accuracy:articles",
    "accounts": "accuracy:accounts",
    "audits": "audits:audits",
    "oracle": "audits:oracle",
    "transformer": "audits:fine_tuned",
    "cap": "audits:capped",
    "stack": "stack:stack",
    "stack-rare": "stack:rare",
    "stack-audit": "stack:audited",
    "serve": "serving:latency",
    "certify": "hardening:certify",
    "filters": "hardening:filters",
    "learnt": "hardening:learnt",
    "noise": "wrong_labels:noise",
    "malcom": "papers:malcom",
    "hdsf": "papers:hdsf",
    "spreaders": "papers:spreaders",
    "edits": "post_edits:attacks",
    "invisible": "post_edits:invisible",
    "padding": "post_edits:padding",
    "classifiers": "classifiers:throughput",
    "judge-mocks": "judge:mocks",
    "judge": "judge:real",
    "attacks": "side_by_side:attacks",
    "cold": "side_by_side:cold",
    "encoder": "encoding:encoder",
    "audit": "speed:audit",
    "commands": "speed:commands",
    "paper-commands": "speed:paper_commands",
    "scale": "speed:scale",
    "reading": "reading:reading",
    "stream": "speed:stream",
    "workers": "speed:workers",
}

if __name__ == "__main__":
    if not sys.argv[1:] or set(sys.argv[1:]) - set(PARTS):
        sys.exit(f"Name some of: {' '.join(PARTS)}")
    from common import OUT, PHEME

    if not PHEME.exists():
        sys.exit(f"{PHEME} does not exist. Set GULLIBLE_DATA to the folder of corpora.")
    OUT.mkdir(exist_ok=True)
    for part in sys.argv[1:]:
        started = time.perf_counter()
        resolve_name(PARTS[part])()
        print(f"\nPart {part} took {(time.perf_counter() - started) / 60:.1f} minutes.", flush=True)
