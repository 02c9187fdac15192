import os
import re
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import httpx
import pytest

import gullible
from gullible import GullibleError, ModelOptions

FUSSY = """
def fussy(items):
    return [p + 0 / (item.text != "!") for p, item in zip(reads_all(items), items)]
"""


@contextmanager
def serving(*arguments, stop=signal.SIGINT, **environment):
    command = [sys.executable, "-m", "gullible", "serve", "--port", "0", *map(str, arguments)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=os.environ | environment, **pipes) as server:
        try:
            yield re.search(r"http://127\.0\.0\.1:\d+/score", server.stderr.readline())[0]
        finally:
            server.send_signal(stop)
        summary, log = server.communicate()
    assert (server.returncode, log, summary.startswith("Scored")) == (0, "", True)


@pytest.fixture(scope="module")
def served(corpus, toys_file, tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    (folder / "mine.py").write_text(toys_file.read_text() + FUSSY)
    own = {"model": f"{folder}/mine.py:fussy", "defence": folder / "defence"}
    gullible.harden(corpus, own["defence"], model=own["model"])
    with serving("--model", own["model"], "--defence", own["defence"], stop=signal.SIGTERM) as url:
        yield url, own


def test_it_answers_as_the_model_does_to_many_clients_and_to_an_audit(served, corpus, split):
    (url, own), items = served, corpus.items[:128]
    model = gullible.load(own["defence"], model=own["model"])
    with httpx.Client(trust_env=False) as client, ThreadPoolExecutor(32) as pool:
        bodies = [{"items": [{"id": i.id, "text": i.text, "comments": i.comments}]} for i in items]
        answers = list(pool.map(lambda body: client.post(url, json=body).json(), bodies))
        assert client.get(url.replace("score", "health")).json()["certifies"]
    assert [a["scores"][0] for a in answers] == pytest.approx(model(items), abs=1e-9)
    assert [a["verdicts"][0] for a in answers] == model.verdicts(items)
    assert [a["certified_k"][0] for a in answers] == model.certified_k(items).tolist()

    options = {"attacks": "search,probes", "k": 1, "limit": 20}
    remote = gullible.audit(corpus, model=url, model_options=ModelOptions(max_rate=1e4), **options)
    local = gullible.audit(corpus, **own, **options)
    assert local.worst_case[1].flipped > 0
    assert [(a.id, a.attack, a.added, a.flipped) for a in remote.rows] == [
        (a.id, a.attack, a.added, a.flipped) for a in local.rows
    ]


def test_bad_input_gets_a_4xx_that_names_the_cause(served):
    def one(**cells):
        return {"json": {"items": [cells]}}

    refusals = [
        ({"content": b"\xff{"}, 400, "not JSON"),
        ({"content": b"[" * 100_000}, 400, "not JSON"),
        ({"json": [{"text": "a"}]}, 400, "list of `items`"),
        ({"json": {"items": ["a"]}}, 400, "no `text`"),
        ({"json": {"items": [{"text": "a"}] * 1025}}, 400, "1,024 items"),
        (one(text="a", comments="b"), 400, "`comments` must be a list"),
        (one(text="a", comments=[1]), 400, "`comments` must be a list"),
        (one(text="a", coments=["b"]), 400, "'coments' is not one of"),
        (one(text="a", comments=["b"], replies=[{"time": "soon"}]), 400, "ISO 8601"),
        (one(text="a", comments=["b" * 100_001]), 400, "100,000"),
        ({"content": iter([b" " * 2**20] * 17)}, 413, "limit"),
        (one(text="!"), 422, "ZeroDivisionError"),
        (one(text="a") | {"headers": {"Host": "example.test"}}, 403, "this machine"),
        (one(text="a") | {"headers": {"Origin": "http://example.test"}}, 403, "this machine"),
    ]
    with httpx.Client(trust_env=False) as client:
        for request, status, cause in refusals:
            answer = client.post(served[0], **request)
            assert (answer.status_code, cause in answer.json()["error"]) == (status, True)
        assert client.post(served[0], json={"items": []}).json()["scores"] == []
        assert client.post(served[0], content=b'{"items": [{"text": "\\ud83d"}]}').is_success


def test_a_token_is_needed_beyond_this_machine_and_is_then_checked(toys_file):
    with pytest.raises(GullibleError, match="GULLIBLE_SERVE_TOKEN"):
        gullible.serve(model=f"{toys_file}:reads_all", host="example.test")
    with serving("--model", f"{toys_file}:reads_all", GULLIBLE_SERVE_TOKEN="right") as url:
        statuses = [
            httpx.post(url, json={"items": []}, headers=headers, trust_env=False).status_code
            for headers in ({}, *({"Authorization": f"Bearer {t}"} for t in ("wrong", "right")))
        ]
    assert statuses == [401, 401, 200]
