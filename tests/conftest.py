import json
import os
import string
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

os.environ.setdefault("OMP_NUM_THREADS", "1")

import gullible
from gullible.corpus.demo import demo_corpus
from gullible.corpus.item import Corpus, Item
from gullible.corpus.splits import split_corpus
from gullible.corpus.writers.export import export
from gullible.hardware import collect_garbage_rarely
from gullible.text.tokens import tokenise

collect_garbage_rarely()
settings.register_profile("suite", deadline=None, derandomize=True, database=None, max_examples=60)
settings.load_profile("suite")


@pytest.fixture(scope="session")
def corpus():
    return demo_corpus(size=400)


@pytest.fixture(scope="session")
def split(corpus):
    return split_corpus(corpus, 0)


@pytest.fixture(scope="session")
def accounts():
    threads = demo_corpus(1, 1200).items
    sides = [[item.text for item in threads if item.label == label] for label in ("fake", "real")]
    return Corpus(
        [
            Item(
                f"a{n}",
                comments=tuple(sides[n % 2][n // 2 :: 40]),
                label=("fake", "real")[n % 2],
                lang="en",
            )
            for n in range(80)
        ]
    )


@pytest.fixture(scope="session", autouse=True)
def encoder(tmp_path_factory, corpus):
    """A one-layer BERT with random weights, and a cache of the suite's own: nothing is downloaded."""
    import torch
    import transformers

    folder = tmp_path_factory.mktemp("encoder")
    words = {
        token for item in corpus.items for token in tokenise(" ".join([item.text, *item.comments]))
    }
    tokens = [
        "[PAD]",
        "[UNK]",
        "[CLS]",
        "[SEP]",
        "[MASK]",
        *sorted(words | set(string.ascii_lowercase)),
    ]
    (folder / "vocab.txt").write_text("\n".join(tokens))
    transformers.BertTokenizerFast.from_pretrained(folder).save_pretrained(folder)
    torch.manual_seed(0)
    config = transformers.BertConfig(
        vocab_size=len(tokens),
        hidden_size=48,
        num_hidden_layers=1,
        num_attention_heads=2,
        intermediate_size=48,
    )
    model = transformers.BertModel(config)
    model.embeddings.word_embeddings.weight.data *= 20
    model.save_pretrained(folder)
    os.environ.update(
        GULLIBLE_ENCODER=str(folder),
        GULLIBLE_CACHE=str(tmp_path_factory.mktemp("cache")),
        HF_HUB_OFFLINE="1",
    )
    return str(folder)


@pytest.fixture(scope="session")
def threads_file(tmp_path_factory, corpus):
    path = tmp_path_factory.mktemp("data") / "threads.jsonl"
    export(corpus, path)
    return path


@pytest.fixture(scope="session")
def rnn_folder(tmp_path_factory, corpus):
    folder = tmp_path_factory.mktemp("rnn")
    gullible.train(corpus, folder, detector="rnn")
    return folder


@pytest.fixture(scope="session")
def toys_file():
    return Path(__file__).with_name("toys.py")


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """Run the command line in this process, from an empty folder."""
    from typer.testing import CliRunner

    from gullible.cli import app

    def run(*arguments, code=0):
        result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == code, result.output
        return json.loads(result.stdout) if "--json" in arguments else result.output

    monkeypatch.chdir(tmp_path)
    yield run
    gullible.show_progress(False)


@pytest.fixture
def process(tmp_path):
    """Run the command line in a process of its own."""

    def run(*arguments, **environment):
        command = [sys.executable, "-m", "gullible", *map(str, arguments)]
        return subprocess.run(
            command,
            cwd=tmp_path,
            env=os.environ | environment,
            capture_output=True,
            text=True,
            timeout=300,
        )

    return run


@pytest.fixture
def serve():
    """Start a server on 127.0.0.1 from a function of (body, headers) -> (status, headers, body)."""
    import threading
    from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

    servers = []

    def start(answer):
        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                status, headers, body = answer(
                    self.rfile.read(int(self.headers.get("Content-Length", 0))), self.headers
                )
                self.send_response(status)
                for name, value in {"Content-Length": len(body), **headers}.items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(body)

            do_GET = do_POST

            def log_message(self, *arguments):
                pass

        servers.append(ThreadingHTTPServer(("127.0.0.1", 0), Handler))
        threading.Thread(target=servers[-1].serve_forever, args=(0.01,), daemon=True).start()
        return f"http://127.0.0.1:{servers[-1].server_port}/score"

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()
