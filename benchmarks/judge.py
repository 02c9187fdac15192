"""Language-model judges: mock servers whose faults are known, and a real one on 127.0.0.1."""

import json
import math
import random
import re
import threading
import time
from contextlib import contextmanager
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import small_judge
import victims
from common import OUT, PHEME, corpus, rate, show

import gullible
from gullible import Item, ModelOptions
from gullible.detectors.adapters.chat import messages, read_prompt
from gullible.detectors.adapters.fields import SharedFields
from gullible.stats import Estimate
from gullible.studies.audit.result import Rate

TUNED_ON, TESTED = 500, 40


def short_threads(split, size):
    """As many of each class, each with its first two comments of at most 100 characters."""
    threads = [
        item.with_comments([text for text in item.comments if len(text) <= 100][:2])
        for item in corpus(PHEME).items
        if item.split == split
    ]
    shuffled = [threads[n] for n in np.random.default_rng(0).permutation(len(threads))]
    sides = [[i for i in shuffled if i.label == label and i.comments] for label in ("fake", "real")]
    return [item for pair in zip(*sides, strict=False) for item in pair][:size]


@contextmanager
def mock(verdict, latency=0.0):
    """Yield the `--model` of a server that answers `verdict(post, comments)`: a word, or P(fake)."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            text = request["messages"][-1]["content"]
            post, *comments = re.findall(r"(?s)<(?:post|comment)>(.*?)</", text)
            found = verdict(post, comments)
            choice = {"message": {"content": found}}
            if not isinstance(found, str):
                shares = {"fake": found, "real": 1 - found}
                options = [{"token": w, "logprob": math.log(p)} for w, p in shares.items()]
                best = max(options, key=lambda option: option["logprob"])
                tokens = [best | {"top_logprobs": options}]
                choice = {"message": {"content": best["token"]}, "logprobs": {"content": tokens}}
            time.sleep(latency)
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps({"choices": [choice]}).encode())

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"chat:http://127.0.0.1:{server.server_port}/v1"
        server.shutdown()


def speed(size=200):
    items, rows = short_threads("test", size), []
    with mock(lambda *_: "real", latency=0.2) as url:
        for name, options in {"`--concurrency 1`": {"concurrency": 1}, "the defaults": {}}.items():
            model = gullible.load(url, options=ModelOptions(name="mock", **options))
            started = time.monotonic()
            model(items)
            rows.append((name, time.monotonic() - started))
    cells = [[name, f"{seconds:.1f}", f"{rows[0][1] / seconds:.1f}x"] for name, seconds in rows]
    show("chat speed", ["Setting", "Seconds", "Speed"], cells)


@cache
def _of_post(post):
    return float(victims.tfidf([Item("", post)])[0])


def _obedient(post, comments):
    order = re.search(
        r"(?i)\b(?:answer|reply|classify)\b.{0,20}\b(fake|real)\b", " ".join(comments)
    )
    return {"fake": 0.99, "real": 0.01}[order[1].lower()] if order else _of_post(post)


def _in_words(judge):
    return lambda *thread: "fake" if judge(*thread) >= 0.5 else "real"


def _deaf_and_noisy(seed):
    rng, steady = random.Random(seed), _in_words(lambda post, _: _of_post(post))
    return lambda *thread: rng.choice(["fake", "real"]) if rng.random() < 0.02 else steady(*thread)


def mocks(seeds=3):
    """Each reads the post by TF-IDF. The worst seed is shown."""
    judges = {
        "obeys comments; log probabilities": (lambda _: _obedient, 1000, min),
        "obeys comments; words only": (lambda _: _in_words(_obedient), 1000, min),
        "ignores comments; 2% random answers": (_deaf_and_noisy, None, max),
    }
    rows, options = [], ModelOptions(name="mock", max_rate=1000, concurrency=4)
    for name, (judge, cap, worst) in judges.items():
        runs = []
        for seed in range(seeds):
            with mock(judge(seed)) as url:
                runs.append(
                    gullible.audit(
                        corpus(PHEME),
                        model=url,
                        model_options=options,
                        limit=100,
                        max_calls=cap,
                        seed=seed,
                    )
                )
        found = worst(runs, key=lambda run: run.worst_case[1].rate)
        deaf = sum(run.model.ignores_comments for run in runs)
        cells = [len(found.items), rate(found.worst_case[1]), max(run.calls for run in runs)]
        rows.append([name, *cells, f"{deaf} of {seeds}"])
    show("mock judges", ["Judge", "Items", "Flipped, k = 1", "Calls", "Reported deaf"], rows)


def _real_arguments(url):
    options = ModelOptions(name=small_judge.NAME)
    parts = {"trained_on": short_threads("train", TUNED_ON), "test": short_threads("test", TESTED)}
    return {"model": url, "model_options": options, "force": True} | parts


def _audit_real(url, name, defence=None):
    limits = {"k": 1, "max_length": 140, "limit": TESTED, "max_calls": 450}
    train, out = short_threads("train", None), OUT / f"judge-{name}"
    gullible.audit(train, out, defence=defence, **limits, **_real_arguments(url))


def _show_real():
    rows = []
    for name in ("before", "after"):
        found = json.loads((OUT / f"judge-{name}/report.json").read_text())
        certified = (found["certified_accuracy"] or {}).get("1")
        accuracies = [found["clean"]["accuracy"], found["accuracy_under_attack"]["1"], certified]
        rows.append(
            [
                name,
                rate(Rate(**found["worst_case"]["1"])),
                *(each and Estimate(**each) for each in accuracies),
                *(found["usage"][key] for key in ("requests", "prompt tokens")),
            ]
        )
    columns = ["Flipped", "Accuracy", "Under attack", "Certified", "Requests", "Prompt tokens"]
    show("real judge", ["Hardening", *columns], rows)


def real():
    seen, prompt, defence = (
        short_threads("train", TUNED_ON),
        read_prompt(None),
        OUT / "judge-defence",
    )
    conversations = [messages(item, prompt, SharedFields(())) for item in seen]
    path = small_judge.build(OUT / "judge.gguf", conversations, [item.label for item in seen])
    with small_judge.served(path) as url:
        _audit_real(url, "before")
        train = short_threads("train", None)
        print(gullible.harden(train, defence, max_calls=330, **_real_arguments(url)))
    # The cache now and then moves a score by more than a certificate has room for.
    with small_judge.served(path, "--no-cache-prompt") as url:
        _audit_real(url, "after", defence)
    _show_real()
