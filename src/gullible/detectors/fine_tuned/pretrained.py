"""A classifier on a pretrained transformer, and its config and tokenizer as a model folder holds them."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import transformers

from gullible.errors import GullibleError
from gullible.text.pretrained import open_pretrained

Files = dict[str, np.ndarray]  # name -> bytes


def _classifier(config: Any) -> Any:
    """With random weights."""
    try:
        return transformers.AutoModelForSequenceClassification.from_config(
            config, trust_remote_code=False
        ).float()
    except ValueError as error:
        raise GullibleError(
            f"transformers has no text classifier for a model of type {config.model_type!r}."
        ) from error


def with_new_head(folder: Path) -> tuple[Any, Any]:
    """The model and its tokenizer. Any head that it had is dropped: its classes are not ours."""
    config, tokenizer = (open_pretrained(kind, folder) for kind in ("AutoConfig", "AutoTokenizer"))
    config.id2label, config.label2id = {0: "real", 1: "fake"}, {"real": 0, "fake": 1}
    config.problem_type, config.use_cache = "single_label_classification", False
    if getattr(config, "pad_token_id", None) is None:  # as in GPT-2, which could then take no batch
        config.pad_token_id = tokenizer.pad_token_id or tokenizer.eos_token_id
    model = _classifier(config)
    body = open_pretrained("AutoModel", folder, use_safetensors=True, dtype="float32")
    # Not strict, since a classifier may do without the body's pooler.
    if missing := model.base_model.load_state_dict(body.state_dict(), strict=False).missing_keys:
        raise GullibleError(f"The model in {folder} has no weights for {', '.join(missing[:4])}.")
    return model.eval(), tokenizer


def as_files(config: Any, tokenizer: Any) -> Files:
    with tempfile.TemporaryDirectory() as folder:
        config.save_pretrained(folder)
        tokenizer.save_pretrained(folder)
        paths = sorted(filter(Path.is_file, Path(folder).iterdir()))
        return {path.name: np.fromfile(path, np.uint8) for path in paths}


def from_files(files: Files) -> tuple[Any, Any]:
    """A model with random weights, and its tokenizer."""
    with tempfile.TemporaryDirectory() as folder:
        for name, content in files.items():
            content.tofile(Path(folder, Path(name).name))
        config, tokenizer = (
            open_pretrained(kind, Path(folder)) for kind in ("AutoConfig", "AutoTokenizer")
        )
    return _classifier(config).eval(), tokenizer
