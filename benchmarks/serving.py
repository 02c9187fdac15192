"""What `gullible serve` adds to a model's own time, and whether any answer is wrong under load."""

import http.client
import json
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from common import HERE, OUT, PHEME, corpus, show

import gullible
from gullible.corpus.splits import split_corpus

MODEL, DEFENCE = f"{HERE / 'victims.py'}:tfidf", OUT / "served"


def _client(port, items):
    """One thread a request, over one connection: each answer, with its milliseconds."""
    connection, answers = http.client.HTTPConnection("127.0.0.1", port), []
    for item in items:
        body = json.dumps(
            {"items": [{"id": item.id, "text": item.text, "comments": item.comments}]}
        )
        started = time.perf_counter()
        connection.request("POST", "/score", body.encode())
        answer = json.load(connection.getresponse())
        answers.append((answer, 1000 * (time.perf_counter() - started)))
    return answers


def latency():
    gullible.harden(corpus(PHEME), DEFENCE, model=MODEL, force=True)
    model, items = gullible.load(DEFENCE, model=MODEL), split_corpus(corpus(PHEME), 0).test
    own, expected = [], []
    for item in items:
        started = time.perf_counter()
        expected.append((model([item])[0], model.certified_k([item])[0]))
        own.append(1000 * (time.perf_counter() - started))
    rows = [["in process", *(f"{np.quantile(own, q):.1f}" for q in (0.5, 0.99)), None, None]]
    for clients in (1, 32):  # a new server for each, so that none has remembered an answer
        command = [sys.executable, "-m", "gullible", "serve", "--port", "0"]
        with subprocess.Popen(
            [*command, "--model", MODEL, "--defence", DEFENCE], stderr=subprocess.PIPE, text=True
        ) as server:
            port = int(re.search(r":(\d+)/score", server.stderr.readline())[1])
            shares, started = np.array_split(np.array(items), clients), time.perf_counter()
            with ThreadPoolExecutor(clients) as pool:
                found = [
                    each for own in pool.map(_client, [port] * clients, shares) for each in own
                ]
            seconds = time.perf_counter() - started
            server.terminate()
        wrong = sum(
            abs(answer["scores"][0] - score) > 1e-9 or answer["certified_k"] != [k]
            for (answer, _), (score, k) in zip(found, expected, strict=True)
        )
        times = (f"{np.quantile([ms for _, ms in found], q):.1f}" for q in (0.5, 0.99))
        rows.append([f"{clients} at once", *times, round(len(items) / seconds), int(wrong)])
    columns = ["clients", "median, ms", "99th percentile", "requests a second", "wrong or lost"]
    show("serve", columns, rows)
