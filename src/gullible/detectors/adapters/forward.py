"""Running a transformer on many inputs, fast, with the logits that each would get alone."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from typing import Any, Literal

import numpy as np
import torch

Inputs = Any  # a tokenizer's output for one item
Side = Literal["right", "left"]

_SHAPE_ERRORS = (RuntimeError, IndexError, ValueError, AssertionError)
_BATCH_TOKENS = {"cpu": 1024}  # few enough that the activations stay in the processor's cache
_GPU_BATCH_TOKENS = 16384
_MOST_PADDING = {"cpu": 32}  # tokens in a batch: about what one more forward pass costs


def _same(first: torch.Tensor, second: torch.Tensor) -> bool:
    return first.shape == second.shape and torch.allclose(first, second, rtol=1e-4, atol=1e-6)


def _first_token(module: torch.nn.Module, given: tuple[torch.Tensor, ...]) -> torch.Tensor:
    """[batch, 1, width]. The residual connection broadcasts it back over the tokens."""
    return given[0][:, :1]


@contextmanager
def _hooked(modules: Sequence[torch.nn.Module], hook: Callable[..., Any]) -> Iterator[None]:
    with ExitStack() as hooks:
        for module in modules:
            hooks.enter_context(module.register_forward_pre_hook(hook))
        yield


class Forward:
    def __init__(self, model: Any, tokenizer: Any) -> None:
        self.model, self.tokenizer = model, tokenizer
        # A decoder finds its last token by the config's pad token, whatever the tokenizer's is.
        self._pad_id: Any = getattr(model.config.get_text_config(), "pad_token_id", None)
        # BART and T5 refuse a batch whose rows differ in their number of separators.
        self._alone = self._pad_id is None or self._pad_id < 0 or model.config.is_encoder_decoder

    def _tensors(self, inputs: Sequence[Inputs], side: Side | None) -> dict[str, torch.Tensor]:
        longest = max(len(one["input_ids"]) for one in inputs)

        def padded(name: str, values: list[int]) -> list[int]:
            padding = [self._pad_id if name == "input_ids" else 0] * (longest - len(values))
            return padding + values if side == "left" else values + padding

        return {
            name: torch.from_numpy(
                np.array([padded(name, one[name]) for one in inputs], np.int64)
            ).to(self.model.device)
            for name in inputs[0]
        }

    def _run(self, inputs: Sequence[Inputs], side: Side | None) -> torch.Tensor:
        return self.model(**self._tensors(inputs, side)).logits.cpu().double()

    @cached_property
    def _trials(self) -> list[Inputs]:
        """A short and a long input on which to test the shortcuts; none for a model that cannot be batched."""
        known = np.setdiff1d(np.arange(self.tokenizer.vocab_size), self.tokenizer.all_special_ids)
        if self._alone or len(known) < 2:
            return []
        text = self.tokenizer.decode(np.random.default_rng(0).choice(known, 32).tolist())
        short, long = (self.tokenizer(text, truncation=True, max_length=size) for size in (5, 24))
        return [short, long] if len(short["input_ids"]) < len(long["input_ids"]) else []

    @cached_property
    def _side(self) -> Side | None:
        """Where padding leaves the logits as they are, if anywhere. Architectures differ, so it is tried."""
        if not self._trials:
            return None
        with torch.inference_mode(), suppress(*_SHAPE_ERRORS):
            alone = self._run(self._trials[:1], None)[0]
            for side in ("right", "left"):
                if _same(self._run(self._trials, side)[0], alone):
                    return side
        return None

    @cached_property
    def _tail(self) -> list[torch.nn.Module]:
        """The last linear layers, if the head reads only their first token's output, as BERT's does.

        They follow the last attention and are three quarters of a layer's work, so they are run on
        that token alone. Each is kept only if the trial inputs' logits stay the same.
        """
        if self._side != "right":
            return []
        called, tail = list[Any](), list[Any]()
        linear = [module for module in self.model.modules() if isinstance(module, torch.nn.Linear)]
        with _hooked(linear, lambda m, given: called.append(m) if given[0].ndim == 3 else None):
            whole = self._run(self._trials, "right")
        with suppress(*_SHAPE_ERRORS):  # as inside the attention
            for module in reversed(called):
                with _hooked([*tail, module], _first_token):
                    if not _same(self._run(self._trials, "right"), whole):
                        break
                tail.append(module)
        return tail

    def _batches(self, inputs: Sequence[Inputs]) -> Iterator[list[int]]:
        """Rows of about one length; of exactly one, for a model that cannot be padded."""
        device = self.model.device.type
        room = 0 if self._alone else _BATCH_TOKENS.get(device, _GPU_BATCH_TOKENS)
        slack = _MOST_PADDING.get(device, room // 4) if self._side else 0
        lengths = [len(one["input_ids"]) for one in inputs]
        batch, tokens = list[int](), 0
        for row in np.argsort(lengths, kind="stable").tolist():
            size = lengths[row] * (len(batch) + 1)
            if batch and (size > room or size - tokens - lengths[row] > slack):
                yield batch
                batch, tokens = [], 0
            batch.append(row)
            tokens += lengths[row]
        if batch:
            yield batch

    def logits(self, inputs: Sequence[Inputs]) -> torch.Tensor:
        """[inputs, classes]. Inputs that are alike, as they are once cut, are run once."""
        keys = [tuple(map(tuple, one.values())) for one in inputs]
        distinct = dict(zip(keys, inputs, strict=True))
        order, unique, found = list(distinct), list(distinct.values()), dict[Any, torch.Tensor]()
        with torch.inference_mode(), _hooked(self._tail, _first_token):
            for rows in self._batches(unique):
                logits = self._run([unique[row] for row in rows], self._side)
                found |= {order[row]: own for row, own in zip(rows, logits, strict=True)}
        return torch.stack([found[key] for key in keys])

    def token_gradients(
        self, inputs: Sequence[Inputs], objective: Callable[[torch.Tensor], torch.Tensor]
    ) -> list[np.ndarray]:
        """For each input, [tokens, width]: of `objective(logits)`, by each token's input embedding."""
        embedded, found, batches = list[torch.Tensor](), {}, list(self._batches(inputs))

        def watch(module: Any, arguments: Any, output: torch.Tensor) -> torch.Tensor:
            embedded.append(output.detach().requires_grad_())
            return embedded[-1]

        weight = self.model.get_input_embeddings().weight  # an encoder and a decoder may share it
        with ExitStack() as hooks, torch.enable_grad():
            for table in self.model.modules():
                if isinstance(table, torch.nn.Embedding) and table.weight is weight:
                    hooks.enter_context(table.register_forward_hook(watch))
            for rows in batches:
                embedded.clear()
                total = objective(self._run([inputs[row] for row in rows], self._side)).sum()
                gradients = torch.autograd.grad(total, embedded[0])[0].float().cpu().numpy()
                if self.model.config.model_type == "xlnet":  # it embeds [tokens, batch]
                    gradients = gradients.swapaxes(0, 1)
                for row, own in zip(rows, gradients, strict=True):
                    size = len(inputs[row]["input_ids"])
                    found[row] = own[-size:] if self._side == "left" else own[:size]
        return [found[row] for row in range(len(inputs))]
