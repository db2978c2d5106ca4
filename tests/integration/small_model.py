"""A real chat model that is small enough for tests. The first use downloads 270 MB."""

from pathlib import Path

from huggingface_hub import hf_hub_download

_REPOSITORY = "HuggingFaceTB/SmolLM2-135M-Instruct"
_FILES = (
    "config.json",
    "generation_config.json",
    "tokenizer.json",
    "tokenizer_config.json",
    "model.safetensors",
)


def small_model_folder():
    """Each file is fetched by its name, as not every mirror of the hub can list a repository."""
    [folder] = {Path(hf_hub_download(_REPOSITORY, name)).parent for name in _FILES}
    return folder
