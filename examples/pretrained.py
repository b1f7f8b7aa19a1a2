"""Finds the files of a pretrained model, for the examples that load one."""

from pathlib import Path


def locate(model: str, file: str) -> str:
    """`model` is a folder, or a name on huggingface.co, which downloads once."""
    if Path(model).is_dir():
        return str(Path(model, file))
    from huggingface_hub import hf_hub_download

    return hf_hub_download(model, file)
