"""The process that fetches and runs the embedded embedding model. It is sent a text, and gives its vector."""

import os
import re
import sys
from functools import partial

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from huggingface_hub.errors import LocalEntryNotFoundError
from tokenizers import Tokenizer

from jazz.ranking.index import quantized
from jazz.runtime.child import serve

# What the model was trained to read.
_MAX_TOKENS = 256
_MIN_ENGLISH_SHARE = 0.6


def _fetch(repository: str, name: str) -> str:
    try:
        return hf_hub_download(repository, name, local_files_only=True)
    except LocalEntryNotFoundError:
        return hf_hub_download(repository, name)


def load(repository: str) -> partial[list[bytes]]:
    tokenizer = Tokenizer.from_file(_fetch(repository, "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.enable_truncation(_MAX_TOKENS)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    model = _fetch(repository, "onnx/model_quantized.onnx")
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    return partial(_embed, tokenizer, session)


def _embed(
    tokenizer: Tokenizer, session: onnxruntime.InferenceSession, text: str, is_question: bool
) -> list[bytes]:
    """A question in another language gets a vector of zeros, and so is ranked by its words."""
    ids = np.array([tokenizer.encode(text).ids], np.int64)
    inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
    vector = session.run(None, inputs)[0][0].mean(axis=0)
    is_unreadable = is_question and not is_english(tokenizer, text)
    return [quantized(np.zeros_like(vector) if is_unreadable else vector)]


def is_english(tokenizer: Tokenizer, text: str) -> bool:
    """Whether the model knows most of its words whole."""
    words = re.findall(r"[^\W\d_]+", text.lower())
    known = sum(word.isascii() and tokenizer.token_to_id(word) is not None for word in words)
    return known >= _MIN_ENGLISH_SHARE * len(words)


if __name__ == "__main__":
    if sys.platform != "win32":
        os.nice(10)
    serve(load(os.environ["EMBEDDING_REPOSITORY"]), megabytes=1024, cpu_seconds=10, seconds=120)
