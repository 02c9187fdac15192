"""sentence-transformers with its defaults."""

import json
import sys
import time
from pathlib import Path

from sentence_transformers import SentenceTransformer

folder = Path(sys.argv[1])
job = json.loads((folder / "job.json").read_text())
model = SentenceTransformer(job["model"])
model.encode(["warming up"])
started = time.perf_counter()
vectors = model.encode(job["texts"])
answer = {"seconds": time.perf_counter() - started, "vectors": vectors.tolist()}
(folder / "answer.json").write_text(json.dumps(answer))
