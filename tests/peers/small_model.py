"""Download SmolLM2-135M-Instruct and convert it to a Q8_0 GGUF, without torch.

Usage: python small_model.py OUT_FILE
"""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray

REPO = "HuggingFaceTB/SmolLM2-135M-Instruct"
Q8_0 = gguf.GGMLQuantizationType.Q8_0


def fetch_json(name: str) -> dict[str, Any]:
    return dict(json.loads(Path(hf_hub_download(REPO, name)).read_bytes()))


def read_tensors(path: Path) -> Iterator[tuple[str, NDArray[np.float32]]]:
    """Yield each tensor of a bf16 safetensors file as float32."""
    with path.open("rb") as file:
        size = int.from_bytes(file.read(8), "little")
        header = json.loads(file.read(size))
        header.pop("__metadata__", None)
        for name, info in header.items():
            if info["dtype"] != "BF16":
                raise ValueError(f"{name}: expected BF16, got {info['dtype']}")
            start, end = info["data_offsets"]
            file.seek(8 + size + start)
            # A bf16 is the upper half of a float32.
            bits = np.frombuffer(file.read(end - start), "<u2").astype(np.uint32) << 16
            yield name, bits.view(np.float32).reshape(info["shape"])


def permute(weight: NDArray[np.float32], heads: int) -> NDArray[np.float32]:
    """Reorder each head's rows from Hugging Face's rotary halves to llama.cpp's pairs."""
    return weight.reshape(heads, 2, -1, weight.shape[1]).swapaxes(1, 2).reshape(weight.shape)


def add_tokenizer(writer: gguf.GGUFWriter, vocab_size: int) -> None:
    tokenizer = fetch_json("tokenizer.json")
    settings = fetch_json("tokenizer_config.json")
    added = tokenizer["added_tokens"]
    ids = tokenizer["model"]["vocab"] | {t["content"]: t["id"] for t in added}
    by_id = {i: token for token, i in ids.items()}
    types = [gguf.TokenType.NORMAL] * vocab_size
    for t in added:
        types[t["id"]] = gguf.TokenType.CONTROL if t["special"] else gguf.TokenType.USER_DEFINED
    merges = tokenizer["model"]["merges"]

    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list([by_id[i] for i in range(vocab_size)])
    writer.add_token_types(types)
    writer.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in merges])
    writer.add_bos_token_id(ids[settings["bos_token"]])
    writer.add_eos_token_id(ids[settings["eos_token"]])
    writer.add_unk_token_id(ids[settings["unk_token"]])
    writer.add_pad_token_id(ids[settings["pad_token"]])
    writer.add_add_bos_token(False)
    writer.add_chat_template(settings["chat_template"])


def convert(out: Path) -> None:
    config = fetch_json("config.json")
    heads, kv_heads = config["num_attention_heads"], config["num_key_value_heads"]

    writer = gguf.GGUFWriter(out, "llama")
    writer.add_name(REPO.split("/")[1])
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    writer.add_vocab_size(config["vocab_size"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(heads)
    writer.add_head_count_kv(kv_heads)
    writer.add_rope_dimension_count(config["hidden_size"] // heads)
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    add_tokenizer(writer, config["vocab_size"])

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for source, weight in read_tensors(Path(hf_hub_download(REPO, "model.safetensors"))):
        name = names.get_name(source, try_suffixes=(".weight",))
        if name is None:
            raise ValueError(f"{source}: no GGUF name for this tensor")
        if source.endswith("q_proj.weight"):
            weight = permute(weight, heads)
        elif source.endswith("k_proj.weight"):
            weight = permute(weight, kv_heads)
        if weight.ndim == 1:  # Norms stay float32.
            writer.add_tensor(name, weight)
        else:
            writer.add_tensor(name, gguf.quantize(weight, Q8_0), raw_dtype=Q8_0)

    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=f"Convert {REPO} to a Q8_0 GGUF.")
    parser.add_argument("out_file", type=Path, metavar="OUT_FILE")
    convert(parser.parse_args().out_file)
