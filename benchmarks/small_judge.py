"""A small language model as a judge: tuned briefly on PHEME's train part, and served by llama.cpp.

It needs `pip install gguf`, and `llama-server` on the path (conda-forge's `llama.cpp` has it).
"""

import json
import socket
import subprocess
import time
from contextlib import contextmanager

import httpx
import numpy as np

NAME = "HuggingFaceTB/SmolLM2-135M-Instruct"


def _open():
    import transformers

    model = transformers.AutoModelForCausalLM.from_pretrained(NAME, dtype="float32")
    return model, transformers.AutoTokenizer.from_pretrained(NAME)


def _tune(model, tokenizer, conversations, labels, layers=2, epochs=3):
    """Only the last layers learn, so the rest is run once for each example."""
    import torch

    body, every = model.model, model.model.layers
    norm, examples = body.norm, []
    model.requires_grad_(False)
    body.layers, body.norm = every[:-layers], torch.nn.Identity()
    for messages, label in zip(conversations, labels, strict=True):
        prompt = tokenizer.apply_chat_template(messages, add_generation_prompt=True, tokenize=False)
        ids = torch.tensor([tokenizer(prompt + label + tokenizer.eos_token)["input_ids"]])
        examples.append((body(ids[:, :-1], use_cache=False).last_hidden_state, ids[0, -2:]))
    body.layers, body.norm = every[-layers:].requires_grad_(), norm
    optimiser = torch.optim.AdamW(body.layers.parameters(), 1e-3, fused=True)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0, epochs * len(examples) // 8)
    rng = np.random.default_rng(0)
    for step, row in enumerate(
        np.concatenate([rng.permutation(len(examples)) for _ in range(epochs)]), 1
    ):
        states, answer = examples[row]
        logits = model(inputs_embeds=states, use_cache=False, logits_to_keep=2).logits[0]
        torch.nn.functional.cross_entropy(logits, answer).backward()
        if step % 8 == 0:
            torch.nn.utils.clip_grad_norm_(body.layers.parameters(), 1)
            optimiser.step()
            optimiser.zero_grad()
            schedule.step()
    body.layers = every


def _write_gguf(model, tokenizer, path):
    import gguf

    config, writer = model.config, gguf.GGUFWriter(path, "llama")
    writer.add_context_length(config.max_position_embeddings)
    writer.add_embedding_length(config.hidden_size)
    writer.add_block_count(config.num_hidden_layers)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_head_count(config.num_attention_heads)
    writer.add_head_count_kv(config.num_key_value_heads)
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    writer.add_rope_freq_base(config.rope_parameters["rope_theta"])
    merges = json.loads(tokenizer.backend_tokenizer.to_str())["model"]["merges"]
    control = tokenizer.added_tokens_decoder
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokenizer.convert_ids_to_tokens(range(config.vocab_size)))
    writer.add_token_types([3 if n in control else 1 for n in range(config.vocab_size)])
    writer.add_token_merges([" ".join(pair) for pair in merges])
    writer.add_eos_token_id(tokenizer.eos_token_id)
    writer.add_add_bos_token(False)
    writer.add_chat_template(tokenizer.chat_template)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config.num_hidden_layers)
    for name, weight in model.named_parameters():
        values = weight.detach().numpy()
        if name.endswith(("q_proj.weight", "k_proj.weight")):  # llama.cpp interleaves RoPE's pairs
            halves = values.reshape(-1, 2, config.head_dim // 2, config.hidden_size)
            values = halves.swapaxes(1, 2).reshape(values.shape)
        writer.add_tensor(names.get_name(name, [".weight"]), values)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def build(path, conversations=(), labels=()):
    """Write the model as a GGUF file, tuned on the examples if there are any."""
    if not path.exists():
        model, tokenizer = _open()
        if conversations:
            _tune(model, tokenizer, conversations, labels)
        path.parent.mkdir(exist_ok=True)
        _write_gguf(model, tokenizer, path.with_suffix(".part"))
        path.with_suffix(".part").rename(path)
    return path


@contextmanager
def served(path, *flags):
    """Yield the `--model` of a server with one slot, on one thread."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = f"--host 127.0.0.1 --port {port} -t 1 -np 1 -c 4096 --cache-ram 0".split()
    command = ["llama-server", "-m", path, *options, *flags]
    with (
        path.with_suffix(".log").open("w") as log,
        subprocess.Popen(command, stderr=log, stdout=log) as server,
    ):
        try:
            while not _is_up(port):
                if server.poll() is not None:
                    raise SystemExit(f"llama-server stopped: see {log.name}")
                time.sleep(0.2)
            yield f"chat:http://127.0.0.1:{port}/v1"
        finally:
            server.terminate()


def _is_up(port):
    try:
        return httpx.get(f"http://127.0.0.1:{port}/health").is_success
    except httpx.TransportError:
        return False
