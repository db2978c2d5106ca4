"""A real model that is trained to call tools, for Ollama. The first use downloads 700 MB."""

import ast
import json
import re
from pathlib import Path

import gguf
import numpy as np
from huggingface_hub import cached_assets_path, hf_hub_download

_REPOSITORY = "ibm-granite/granite-4.0-350m"
_TEMPLATE = """<|start_of_role|>system<|end_of_role|>{{ .System }}{{ if .Tools }}

PREFIX{{ range .Tools }}
{{ json . }}{{ end }}SUFFIX{{ end }}<|end_of_text|>
{{ range .Messages }}{{ if eq .Role "tool" }}<|start_of_role|>user<|end_of_role|>
<tool_response>
{{ .Content }}
</tool_response><|end_of_text|>
{{ else if ne .Role "system" }}<|start_of_role|>{{ .Role }}<|end_of_role|>{{ .Content }}
{{- if .ToolCalls }}{{ range .ToolCalls }}<tool_call>
{"name": "{{ .Function.Name }}", "arguments": {{ .Function.Arguments }}}
</tool_call>{{ end }}{{ end }}<|end_of_text|>
{{ end }}{{ end }}<|start_of_role|>assistant<|end_of_role|>"""


def template():
    """Ollama reads no Jinja, but the words around the tools have to be the model's own."""
    own = _fetch("chat_template.jinja").read_text()
    prefix, suffix = map(ast.literal_eval, re.findall(r"set tools_system_message_\w+ = ('.*')", own))
    return _TEMPLATE.replace("PREFIX", prefix).replace("SUFFIX", suffix)


def gguf_file():
    """Not every mirror of the hub has IBM's own GGUF files, and llama.cpp's converter needs PyTorch."""
    path = cached_assets_path("jazz-tests") / "granite-4.0-350m-Q8_0.gguf"
    if not path.exists():
        config = json.loads(_fetch("config.json").read_bytes())
        writer = gguf.GGUFWriter(partial := path.with_suffix(".partial"), "granite")
        _add_shape(writer, config)
        _add_tokenizer(writer, config)
        for name, weights in _tensors(config):
            kind = gguf.GGMLQuantizationType["Q8_0" if weights.ndim == 2 else "F32"]
            writer.add_tensor(f"{name}.weight", gguf.quantize(weights, kind), raw_dtype=kind)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
        writer.close()
        partial.rename(path)
    return path


def _fetch(name):
    return Path(hf_hub_download(_REPOSITORY, name))


def _add_shape(writer, config):
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["shared_intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_attention_scale(config["attention_multiplier"])
    writer.add_embedding_scale(config["embedding_multiplier"])
    writer.add_residual_scale(config["residual_multiplier"])
    writer.add_logit_scale(config["logits_scaling"])


def _add_tokenizer(writer, config):
    tokenizer, kinds = json.loads(_fetch("tokenizer.json").read_bytes()), gguf.TokenType
    vocabulary = tokenizer["model"]["vocab"]
    tokens = sorted(vocabulary, key=vocabulary.get)
    added = {
        each["content"]: kinds.CONTROL if each["special"] else kinds.USER_DEFINED
        for each in tokenizer["added_tokens"]
    }
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("dbrx")  # llama.cpp's name for this way of splitting text.
    writer.add_token_list(tokens)
    writer.add_token_types([added.get(token, kinds.NORMAL) for token in tokens])
    writer.add_token_merges([" ".join(pair) for pair in tokenizer["model"]["merges"]])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)


def _tensors(config):
    file = np.memmap(_fetch("model.safetensors"), mode="r")
    start = 8 + int.from_bytes(file[:8], "little")
    header = json.loads(bytes(file[8:start]))

    def read(name):
        """NumPy has no bfloat16, which is the upper half of a float32."""
        entry = header[f"model.{name}.weight"]
        halves = file[start:][slice(*entry["data_offsets"])].view(np.uint16)
        return (np.array(halves, np.uint32) << 16).view(np.float32).reshape(entry["shape"])

    def paired(weights, heads):
        """llama.cpp rotates neighbouring rows of a head, where the original rotates its two halves."""
        return weights.reshape(heads, 2, -1, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)

    yield "token_embd", read("embed_tokens")
    yield "output_norm", read("norm")
    for number in range(config["num_hidden_layers"]):
        block, layer = f"blk.{number}", f"layers.{number}"
        gate, up = np.split(read(f"{layer}.shared_mlp.input_linear"), 2)
        yield f"{block}.attn_norm", read(f"{layer}.input_layernorm")
        yield f"{block}.attn_q", paired(read(f"{layer}.self_attn.q_proj"), config["num_attention_heads"])
        yield f"{block}.attn_k", paired(read(f"{layer}.self_attn.k_proj"), config["num_key_value_heads"])
        yield f"{block}.attn_v", read(f"{layer}.self_attn.v_proj")
        yield f"{block}.attn_output", read(f"{layer}.self_attn.o_proj")
        yield f"{block}.ffn_norm", read(f"{layer}.post_attention_layernorm")
        yield f"{block}.ffn_gate", gate
        yield f"{block}.ffn_up", up
        yield f"{block}.ffn_down", read(f"{layer}.shared_mlp.output_linear")
