"""Where the local model's files are, and how they get there."""

import os
from pathlib import Path

from platformdirs import user_cache_path

from prefixlab.errors import SetupError

DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
FLOAT32_FILE = "weights-float32.pt"
_REVISIONS = {DEFAULT_MODEL: "12fd25f77366fa6b3b4b768ec3050bf629380bac"}
_TOKENIZER_FILES = ["tokenizer.json"]
_MODEL_FILES = ["config.json", "generation_config.json", "tokenizer*.json", "model*.safetensors*"]
_COMPLETE = ".complete"  # written last, so that a half-finished download is never used


def model_name(name: str | os.PathLike[str] | None = None) -> str:
    """A Hugging Face name or a folder: the argument, PREFIXLAB_MODEL, or the default."""
    return str(name or os.environ.get("PREFIXLAB_MODEL") or DEFAULT_MODEL)


def cache_home() -> Path:
    return Path(os.environ.get("PREFIXLAB_HOME") or user_cache_path("prefixlab"))


def model_folder(name: str) -> Path:
    """Where this model is, or will be once it is downloaded."""
    if _is_folder(name):
        return Path(name).expanduser().resolve()
    return cache_home() / name.replace("/", "--")


def is_downloaded(name: str, *, weights: bool = True) -> bool:
    folder = model_folder(name)
    if not weights:
        return (folder / "tokenizer.json").exists()
    return (folder / ("config.json" if _is_folder(name) else _COMPLETE)).exists()


def download(name: str, *, weights: bool = True, progress: bool = False) -> Path:
    """The model's folder. Uses the network only for what is missing."""
    folder = model_folder(name)
    if is_downloaded(name, weights=weights):
        return folder
    if _is_folder(name):
        raise SetupError(
            f"{folder} is not a model folder: it needs config.json, tokenizer.json and weights. "
            "Check PREFIXLAB_MODEL, or make a folder with `prefixlab fetch FOLDER`."
        )
    import huggingface_hub as hub
    from huggingface_hub.utils import disable_progress_bars, logging

    logging.set_verbosity_error()  # its advice to sign in does not apply to a public model
    if not progress:
        disable_progress_bars()
    try:
        revision = _REVISIONS.get(name)
        listed = hub.list_repo_files(name, revision=revision) if weights else _TOKENIZER_FILES
        for file in listed:
            if any(Path(file).match(pattern) for pattern in _MODEL_FILES) and "/" not in file:
                hub.hf_hub_download(name, file, revision=revision, local_dir=folder)
        if weights:
            (folder / _COMPLETE).touch()
    except Exception as error:  # the hub raises OSError, ValueError and its HTTP client's errors
        raise SetupError(
            f"Could not download {name} to {folder}: {str(error).strip().splitlines()[0]}\n"
            "Check the network and the free disk space (1 GB), then try again: finished files are "
            "kept. With no network, set PREFIXLAB_MODEL to a folder made by `prefixlab fetch`."
        ) from error
    return folder


def _is_folder(name: str) -> bool:
    path = Path(name).expanduser()
    return path.is_dir() or path.is_absolute() or name.startswith(".") or len(path.parts) > 2
