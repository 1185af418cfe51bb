"""The `ollama` fixture: a private, real Ollama that serves a tiny model with random weights.

The model loads and answers like any other, with no download, but its replies are noise. They
rarely end, so always send a token limit. Tests that use the fixture are marked `once`.
"""

import contextlib
import os
import random
import struct

import ollama_models
import ollama_server
import pytest

MODEL = "random-weights:test"

WIDTH = 64
ALIGNMENT = 32
UINT32, INT32, FLOAT32, STRING, ARRAY = 4, 5, 6, 8, 9  # GGUF's value types
NORMAL, UNKNOWN, CONTROL, BYTE = 1, 2, 3, 6  # and its kinds of token


def gguf_value(kind, value):
    if kind == STRING:
        return struct.pack("<Q", len(value.encode())) + value.encode()
    if kind == ARRAY:
        item_kind, items = value
        return struct.pack("<IQ", item_kind, len(items)) + b"".join(gguf_value(item_kind, item) for item in items)
    return struct.pack({UINT32: "<I", INT32: "<i", FLOAT32: "<f"}[kind], value)


def padded(data):
    return data + bytes(-len(data) % ALIGNMENT)


def random_llama(seed):
    """Returns a GGUF file: a Llama with one layer and one token a character."""
    tokens = [("<unk>", UNKNOWN), ("<s>", CONTROL), ("</s>", CONTROL)]
    tokens += [(f"<0x{byte:02X}>", BYTE) for byte in range(256)]
    tokens += [(character, NORMAL) for character in "▁abcdefghijklmnopqrstuvwxyz"]
    metadata = {
        "general.architecture": (STRING, "llama"),
        "general.file_type": (UINT32, 0),
        "llama.context_length": (UINT32, 2048),
        "llama.embedding_length": (UINT32, WIDTH),
        "llama.feed_forward_length": (UINT32, WIDTH),
        "llama.block_count": (UINT32, 1),
        "llama.attention.head_count": (UINT32, 2),
        "llama.attention.head_count_kv": (UINT32, 2),
        "llama.attention.layer_norm_rms_epsilon": (FLOAT32, 1e-5),
        "tokenizer.ggml.model": (STRING, "llama"),
        "tokenizer.ggml.tokens": (ARRAY, (STRING, [text for text, _ in tokens])),
        "tokenizer.ggml.token_type": (ARRAY, (INT32, [kind for _, kind in tokens])),
        "tokenizer.ggml.scores": (ARRAY, (FLOAT32, [0.0] * len(tokens))),
        "tokenizer.ggml.bos_token_id": (UINT32, 1),
        "tokenizer.ggml.eos_token_id": (UINT32, 2),
    }

    generator = random.Random(seed)

    def noise():
        return [generator.gauss(0, 0.1) for _ in range(WIDTH)]

    # The first dimension favours letters and spaces: random bytes would not be UTF-8, which Ollama withholds.
    tensors = {
        "token_embd": [[10.0, *noise()[1:]] for _ in tokens],
        "output": [[5.0 if kind == NORMAL else 0.0, *noise()[1:]] for _, kind in tokens],
    }
    for name in ["output_norm", "blk.0.attn_norm", "blk.0.ffn_norm"]:
        tensors[name] = [[1.0] * WIDTH]
    for name in ["attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down"]:
        tensors[f"blk.0.{name}"] = [noise() for _ in range(WIDTH)]

    header = b"GGUF" + struct.pack("<IQQ", 3, len(tensors), len(metadata))
    for key, (kind, value) in metadata.items():
        header += gguf_value(STRING, key) + struct.pack("<I", kind) + gguf_value(kind, value)
    weights = b""
    for name, rows in tensors.items():
        shape = [WIDTH] if len(rows) == 1 else [WIDTH, len(rows)]
        header += gguf_value(STRING, f"{name}.weight")
        header += struct.pack(f"<I{len(shape)}QIQ", len(shape), *shape, 0, len(weights))
        weights += padded(b"".join(struct.pack(f"<{WIDTH}f", *row) for row in rows))
    return padded(header) + weights


def add_random_model(server, folder, name=MODEL, seed=0, template=True):
    """Creates or replaces a model. Another seed gives other weights, and so another digest."""
    weights = folder / "random.gguf"
    weights.write_bytes(random_llama(seed))
    lines = [f"FROM {weights}", "PARAMETER num_thread 1"]
    ollama_models.create(server, name, lines + (ollama_models.chatml().modelfile_lines() if template else []))


@contextlib.contextmanager
def serving(home):
    """Runs a server with MODEL. Without a way to get Ollama this skips the test, except in CI."""
    try:
        with ollama_server.serve(home) as server:
            add_random_model(server, home)
            yield server
    except ollama_server.OllamaMissing as missing:
        if os.environ.get("CI"):
            raise
        pytest.skip(str(missing))


@pytest.fixture
def ollama(tmp_path_factory):
    """The server, with `.url`, `.request(path, body)` and `.stop()`. Its model is named MODEL."""
    with serving(tmp_path_factory.mktemp("ollama")) as server:
        yield server
