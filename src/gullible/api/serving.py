"""Serving a model over HTTP."""

import os

from gullible.api.options.model import ModelOptions
from gullible.api.options.public import public
from gullible.api.results import Place, Report
from gullible.api.sources.models import ModelSource, open_model, with_rule
from gullible.studies.predict import Served
lazy from gullible.serving.server import listening, run_server


@public
def serve(
    *,
    model: ModelSource,
    defence: Place | None = None,
    host: str = "127.0.0.1",
    port: int = 8000,
    model_options: ModelOptions | None = None,
    threshold: float | None = None,
    unsure_margin: float = 0.0,
    device: str | None = None,
) -> Report[Served]:
    """Answer requests with scores, verdicts and certificates, until interrupted."""
    # Where the model is itself a service, GULLIBLE_TOKEN is the key to that one.
    is_remote = isinstance(model, str) and model.lower().startswith(("http:", "https:", "chat:"))
    names = ["GULLIBLE_SERVE_TOKEN"] if is_remote else ["GULLIBLE_SERVE_TOKEN", "GULLIBLE_TOKEN"]
    token = next(filter(None, (os.environ.get(name, "").strip() for name in names)), "")
    with listening(host, port, token) as listener:
        opened = open_model(model, defence, model_options, threshold)
        totals = run_server(with_rule(opened, threshold, unsure_margin), listener, token)
    return Report(Served(opened.name, totals["requests"], totals["items"], totals["errors"]))
