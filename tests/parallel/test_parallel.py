import os
import subprocess
import sys

import numpy as np
import pytest
from distributed import Client, LocalCluster

import gullible
from gullible import Workers
from gullible.detectors.meter import metered
from gullible.errors import IncompleteError
from gullible.parallel import cluster as on_dask
from gullible.parallel import scorer
from gullible.parallel.pace import Pace
from gullible.storage.runs import Checkpoints

FATAL = """
import os, pathlib

def predict(items):
    mark = pathlib.Path({mark!r})
    if os.getpid() != {parent} and not mark.exists():
        mark.touch()
        os.kill(os.getpid(), 9)
    return reads_all(items)
"""


@pytest.fixture
def cluster(tmp_path):
    """A scheduler on 127.0.0.1, with two worker processes that nothing restarts."""
    with LocalCluster(
        n_workers=0,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
    ) as scheduler:
        address = scheduler.scheduler_address
        options = [
            "--host",
            "127.0.0.1",
            "--dashboard-address",
            "127.0.0.1:0",
            "--no-dashboard",
            "--no-nanny",
            "--nthreads",
            "1",
        ]
        workers = [
            subprocess.Popen(
                [sys.executable, "-m", "distributed.cli.dask_worker", address, *options],
                cwd=tmp_path,
                stderr=subprocess.DEVNULL,
            )
            for _ in "ab"
        ]
        with Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=60)
        yield address, workers
        for worker in workers:
            worker.kill()
            worker.wait()


def test_predictions_on_workers_keep_their_order(corpus, toys_file, monkeypatch):
    monkeypatch.setattr("gullible.parallel.pace._START_UP", -np.inf)
    monkeypatch.setattr("gullible.studies.predict._BATCH", 10)
    one, two = (
        gullible.predict(corpus, model=f"{toys_file}:reads_all", workers=Workers(jobs)).rows
        for jobs in (1, 2)
    )
    assert one == two


def test_jobs_give_the_rows_of_one_process(corpus, rnn_folder, monkeypatch):
    monkeypatch.setattr("gullible.parallel.pace._START_UP", -np.inf)
    one, two = (
        gullible.audit(corpus, model=rnn_folder, k=1, limit=40, workers=Workers(jobs))
        for jobs in (1, 2)
    )
    assert (one.attempts, one.calls) == (two.attempts, two.calls)
    one, two = (
        gullible.noise(
            corpus.items[:150], kinds=["random"], levels=[0.2], seeds=1, workers=Workers(jobs)
        ).to_dict()
        for jobs in (1, 2)
    )
    assert one == two


def test_a_dead_process_is_an_error_and_not_a_hang():
    with pytest.raises(IncompleteError, match="worker process died"):
        Workers(2).map(lambda shared, task: os._exit(1), None, {"a": 1, "b": 2}, Checkpoints(), "")


def test_a_cluster_needs_no_shared_disk_and_survives_a_killed_worker(
    cluster, corpus, toys_file, tmp_path, monkeypatch
):
    (address, workers), source = cluster, tmp_path / "model.py"
    source.write_text(
        toys_file.read_text() + FATAL.format(mark=str(tmp_path / "killed"), parent=os.getpid())
    )
    model = gullible.load(f"{source}:predict")
    source.unlink()
    one, many = (
        gullible.audit(
            corpus, model=model, attacks="copycat,search", workers=Workers(scheduler=where)
        ).attempts
        for where in (None, address)
    )
    assert one == many
    assert sorted(worker.poll() or 0 for worker in workers) == [-9, 0]

    monkeypatch.setattr(on_dask, "WORKER_PATIENCE", 1)
    with pytest.raises(IncompleteError, match="no workers"):
        Workers(scheduler=address).map(
            lambda shared, task: os._exit(1), None, {"a": 1}, Checkpoints(), ""
        )


@pytest.mark.parametrize("jobs", [1, 2])
def test_shared_out_scores_keep_their_places_and_their_errors(corpus, jobs, monkeypatch):
    monkeypatch.setattr(scorer, "_WORTH_SHARING", 0)
    monkeypatch.setattr("gullible.parallel.pace._START_UP", -np.inf)

    def model(items):
        return [1 / (int(item.id[-4:]) % 100) for item in items]

    scores, errors = scorer.Scorer(*metered(gullible.load(model)), Workers(jobs))(
        corpus.items[:250]
    )
    assert list(errors) == np.flatnonzero(np.isnan(scores)).tolist() == [0, 100, 200]
    assert "demo-0200" in errors[200]
    assert scores[[1, 64, 249]].tolist() == [1, 1 / 64, 1 / 49]


@pytest.mark.parametrize(("loading", "each", "jobs"), [(0, 1, 2), (4, 0.02, 1), (30, 1, 1)])
def test_a_model_that_is_slow_only_to_load_gets_no_workers(loading, each, jobs):
    pace = Pace()
    pace.timings = [(loading + each, 64), (each, 64)]
    assert pace.worthwhile(Workers(2), pace.seconds(64 * 50)).jobs == jobs
