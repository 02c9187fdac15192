"""Finding and opening a pretrained transformer: on disk first, from the hub only if need be."""

import json
import re
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

lazy import transformers
lazy from huggingface_hub import snapshot_download, try_to_load_from_cache
lazy from sentence_transformers import SentenceTransformer

from gullible.errors import GullibleError
from gullible.hardware import device
from gullible.progress import note
from gullible.storage.fingerprints import folder_fingerprint

# Before an encoder's name: it is run with its own pooling, dense layers, prompt and length.
WITH_MODULES = "st:"

_FILES = ["*.json", "*.txt", "*.model", "*.codes", "*.spm", "model*.safetensors"]
# sentence-transformers keeps its pooling and dense layers in numbered folders.
_MODULES = ["[0-9]_*/config.json", "[0-9]_*/model.safetensors"]
_TOKENIZERS = (
    ["tokenizer.json"],
    ["vocab.json", "merges.txt"],
    ["vocab.txt"],
    ["*.model"],
    ["*.spm"],
)
_UNLIMITED = 10**9  # a tokenizer that states no length gives a number larger than this


def _lacking(folder: Path) -> list[str]:
    def has(pattern: str) -> bool:
        return any(file.is_file() for file in folder.glob(pattern))

    index, weights = folder / "model.safetensors.index.json", {"model.safetensors"}
    if index.is_file() and not has("model.safetensors"):
        weights = set(re.findall(r'"([\w.-]+\.safetensors)"', index.read_text()))
    lacking = [name for name in ("config.json", *sorted(weights)) if not has(name)]
    return (
        lacking if any(all(map(has, files)) for files in _TOKENIZERS) else [*lacking, "a tokenizer"]
    )


def _from_hub(name: str, modules: bool) -> Path:
    """A whole copy on disk is used with no request. One that was cut short is completed."""
    repository, _, revision = name.partition("@")
    snapshot = partial(
        snapshot_download,
        repository,
        revision=revision or None,
        allow_patterns=_FILES + _MODULES * modules,
        ignore_patterns=["[!0-9]*/*" if modules else "*/*"],
    )
    with suppress(OSError, ValueError):  # it raises if the files are fewer than the hub listed
        folder = Path(snapshot(local_files_only=True))
        if not _lacking(folder) and (not modules or any(folder.glob(_MODULES[0]))):
            return folder
    note(f"Downloading {name}")
    try:
        return Path(snapshot())
    except Exception as error:
        # transformers itself fetches only the files that it needs, which may well be here.
        with suppress(ValueError):
            found = try_to_load_from_cache(
                repository, "tokenizer_config.json", None, revision or None
            )
            if isinstance(found, str) and not _lacking(Path(found).parent):
                return Path(found).parent
        raise GullibleError(
            f"The model {name!r} is not on this machine, or not all of it, and could not be downloaded "
            f"({type(error).__name__}). Check the name and the network, or copy the model "
            "here and give its folder in place of the name."
        ) from error


def locate(name: str) -> Path:
    """The folder of a model that is given as a folder, or as `name` or `name@revision` on the hub."""
    modules, name = name.startswith(WITH_MODULES), name.removeprefix(WITH_MODULES)
    folder = Path(name) if Path(name).is_dir() else _from_hub(name, modules)
    if lacking := _lacking(folder):
        raise GullibleError(
            f"{name} lacks {', '.join(lacking)}. It needs config.json, a tokenizer and weights in "
            "safetensors. Pickled weights (pytorch_model.bin) are not opened: save the model again."
        )
    return folder


def require_same_files(name: str, expected: str) -> None:
    """For a worker, which opens its own copy of a model by name."""
    if folder_fingerprint(locate(name), portable=True) != expected:
        raise GullibleError(
            f"A worker's copy of {name} is not the one that this command opened. Give it the same files."
        )


def _quieten() -> None:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()


def open_pretrained(auto_class: str, folder: Path, **options: Any) -> Any:
    """Open a config, a tokenizer or a model with one of the `Auto` classes of transformers."""
    _quieten()
    if is_model := auto_class.startswith("AutoModel"):
        options |= {"output_loading_info": True, "ignore_mismatched_sizes": True}
    try:
        opened = getattr(transformers, auto_class).from_pretrained(
            folder, local_files_only=True, trust_remote_code=False, **options
        )
    except Exception as error:
        raise GullibleError(f"The model in {folder} cannot be opened: {error}") from error
    if not is_model:
        return opened
    model, loading = opened
    misshapen = (key if isinstance(key, str) else key[0] for key in loading["mismatched_keys"])
    unused = ("pooler.",) if auto_class == "AutoModel" else ()  # an encoder's vectors precede it
    if random := sorted(
        k for k in (*loading["missing_keys"], *misshapen) if not k.startswith(unused)
    ):
        raise GullibleError(
            f"The model in {folder} has no weights that fit {', '.join(random[:4])}, which would be "
            "filled at random. If it has layers of its own, load it in a function of yours."
        )
    return model.to(device()).eval()


def module_folders(folder: Path) -> list[Path]:
    """Those of a sentence-transformers model's modules, none of which may be code or a pickle."""
    try:
        modules = json.loads((folder / "modules.json").read_bytes())
        kinds = {folder / module["path"]: str(module["type"]) for module in modules}
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise GullibleError(f"{folder / 'modules.json'} cannot be read: {error}") from error
    for own, kind in kinds.items():
        if not kind.startswith("sentence_transformers."):
            raise GullibleError(f"The encoder in {folder} needs code of its own, {kind}.")
        if any(own.glob("*.bin")) and not any(own.glob("*.safetensors")):
            raise GullibleError(
                f"Pickled weights, as in {own}, are not opened: save the model again."
            )
        if not (own.is_dir() or kind.endswith("Normalize")):
            raise GullibleError(f"{own} is missing. Copy the encoder with its numbered folders.")
    return [own for own in kinds if own.is_dir()]


def open_sentence_transformer(folder: Path) -> Any:
    _quieten()
    build = SentenceTransformer  # if it is not installed, that is no fault of the folder
    try:
        return build(
            str(folder),
            device=str(device()),
            local_files_only=True,
            trust_remote_code=False,
            model_kwargs={"use_safetensors": True, "dtype": "float32"},
        )
    except Exception as error:
        raise GullibleError(f"The encoder in {folder} cannot be opened: {error}") from error


def longest_input(model: Any, tokenizer: Any = None) -> int | None:
    """The most tokens that the tokenizer and the position embeddings both allow, if either says."""
    limits: list[Any] = [
        getattr(tokenizer, "model_max_length", None),
        getattr(model.config.get_text_config(), "max_position_embeddings", None),
    ]
    for name, table in model.named_modules():
        # RoBERTa and its kin number their positions from just after the padding index.
        if name.endswith("position_embeddings") and getattr(table, "padding_idx", None) is not None:
            limits.append(len(table.weight) - table.padding_idx - 1)
    return min((int(limit) for limit in limits if 0 < (limit or 0) < _UNLIMITED), default=None)
