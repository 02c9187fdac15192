"""Finding and opening a pretrained transformer: on disk first, from the hub only if need be."""

from pathlib import Path
from typing import Any

from gullible.errors import GullibleError
from gullible.hardware import device
from gullible.progress import note
from gullible.storage.fingerprints import folder_fingerprint

_FILES = ["*.json", "*.txt", "*.model", "model*.safetensors"]


def _is_whole(folder: Path) -> bool:
    needs = (["config.json"], ["*.safetensors"], ["tokenizer.json", "vocab.*", "*.model"])
    return all(any(any(folder.glob(pattern)) for pattern in choices) for choices in needs)


def locate(name: str) -> Path:
    """The folder of a model that is given as a folder or by its name on the hub."""
    folder = Path(name)
    if not folder.is_dir():
        from huggingface_hub import snapshot_download, try_to_load_from_cache

        try:
            config = try_to_load_from_cache(name, "config.json")
            if isinstance(config, str) and _is_whole(Path(config).parent):
                return Path(config).parent
            note(f"Downloading {name}")
            folder = Path(snapshot_download(name, allow_patterns=_FILES, ignore_patterns=["*/*"]))
        except Exception as error:
            raise GullibleError(
                f"The model {name!r} is not on this machine and could not be downloaded "
                f"({type(error).__name__}). Check the name and the network, or copy the model "
                "here and give its folder in place of the name."
            ) from error
    if not _is_whole(folder):
        raise GullibleError(
            f"{name} needs config.json, a tokenizer and weights in safetensors. "
            "Pickled weights (pytorch_model.bin) are not opened: save the model again."
        )
    return folder


def require_same_files(name: str, expected: str) -> None:
    """For a worker, which opens its own copy of a model by name."""
    if folder_fingerprint(locate(name), portable=True) != expected:
        raise GullibleError(
            f"A worker's copy of {name} is not the one that this command opened. Give it the same files."
        )


def open_pretrained(auto_class: str, folder: Path, **options: Any) -> Any:
    """Open a tokenizer or a model with one of the `Auto` classes of transformers."""
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        opened = getattr(transformers, auto_class).from_pretrained(
            folder, local_files_only=True, trust_remote_code=False, **options
        )
    except Exception as error:
        raise GullibleError(f"The model in {folder} cannot be opened: {error}") from error
    return opened if auto_class == "AutoTokenizer" else opened.to(device()).eval()
