"""The pretrained transformer that all the deep matchers read pairs with."""

import json
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch
from tokenizers import Tokenizer
from torch import nn
from transformers import AutoConfig, AutoModel, AutoModelForSequenceClassification, AutoTokenizer

from erduck.errors import ErduckError
from erduck.neural.devices import make_cancellable
from erduck.neural.loading import load_pretrained

CHARACTERS_PER_TOKEN = 12  # far above any tokenizer's mean, so cutting a text there first loses nothing
# In these, all that follows a layer's attention treats each token alone, and starts at `attention.output`.
BERT_LIKE = ("bert", "camembert", "electra", "roberta", "xlm-roberta")


class Tokens(NamedTuple):
    ids: np.ndarray
    types: np.ndarray
    lengths: np.ndarray

    def take(self, rows: np.ndarray) -> "Tokens":
        width = self.lengths[rows].max()
        return Tokens(self.ids[rows, :width], self.types[rows, :width], self.lengths[rows])


class Encoder(nn.Module):
    """Gives the last state of a pair's first token or, with the model's stock head, two logits."""

    def __init__(self, model: Any, tokenizer: Tokenizer, max_length: int, stock_head: bool) -> None:
        super().__init__()
        self.model, self.tokenizer, self.max_length, self.stock_head = model, tokenizer, max_length, stock_head
        self.width: int = model.config.hidden_size
        tokenizer.enable_truncation(max_length)
        tokenizer.enable_padding(pad_id=model.config.pad_token_id or 0)
        # Most words of the user's tables are not in the training pairs; moving only the others would part them.
        model.get_input_embeddings().requires_grad_(False)
        make_cancellable(model)
        if model.config.model_type in BERT_LIKE:
            model.base_model.encoder.layer[-1].attention.output.register_forward_pre_hook(_first_token_only)

    @classmethod
    def pretrained(cls, name: str, max_length: int, stock_head: bool) -> "Encoder":
        def load(offline: bool) -> tuple[Any, Any]:
            safe: dict[str, Any] = {"trust_remote_code": False, "local_files_only": offline}
            model = _model_class(stock_head).from_pretrained(
                name, num_labels=2, ignore_mismatched_sizes=True, use_safetensors=True, dtype=torch.float32, **safe
            )
            return model, AutoTokenizer.from_pretrained(name, **safe)

        model, tokenizer = load_pretrained(name, "base_model", load)
        if model.config.is_encoder_decoder or tokenizer("a", "b")["input_ids"][0] != tokenizer.cls_token_id:
            raise ErduckError(
                f"base_model := {name!r} is not an encoder that sums a text up in its first token, "
                "as BERT, RoBERTa and DeBERTa do."
            )
        longest = min(tokenizer.model_max_length, getattr(model.config, "max_position_embeddings", max_length))
        if max_length > longest:
            raise ErduckError(f"{name!r} reads at most {longest} tokens. Pass max_length := {longest} or less.")
        return cls(model, tokenizer.backend_tokenizer, max_length, stock_head)

    @classmethod
    def untrained(cls, files: dict[str, bytes], max_length: int, stock_head: bool) -> "Encoder":
        """The encoder that `files` describe, ready for its saved weights."""
        # An attention implementation may name code on the hub.
        settings = {
            key: value for key, value in json.loads(files["config.json"]).items() if "_implementation" not in key
        }
        model = _model_class(stock_head).from_config(AutoConfig.for_model(**settings), trust_remote_code=False)
        return cls(model, Tokenizer.from_buffer(files["tokenizer.json"]), max_length, stock_head)

    def files(self) -> dict[str, bytes]:
        config = self.model.config.to_json_string(use_diff=False)
        return {"config.json": config.encode(), "tokenizer.json": self.tokenizer.to_str().encode()}

    @property
    def device(self) -> torch.device:
        return self.model.device

    def tokenise(self, left: pa.Array, right: pa.Array) -> Tokens:
        sides = (pc.utf8_slice_codeunits(side, 0, CHARACTERS_PER_TOKEN * self.max_length) for side in (left, right))
        pairs = self.tokenizer.encode_batch_fast(list(zip(*(side.to_pylist() for side in sides), strict=True)))
        ids, types, mask = np.array([(pair.ids, pair.type_ids, pair.attention_mask) for pair in pairs]).swapaxes(0, 1)
        return Tokens(ids, types, mask.sum(1))

    def unknown_share(self, left: pa.Array, right: pa.Array) -> float:
        """The share of tokens that the vocabulary lacks, and that therefore all look alike."""
        tokens, unknown = self.tokenise(left, right), getattr(self.tokenizer.model, "unk_token", None)
        return float((tokens.ids == self.tokenizer.token_to_id(unknown)).sum() / tokens.lengths.sum()) if unknown else 0

    def token_counts(self, words: pa.Array) -> np.ndarray:
        plain = Tokenizer.from_str(self.tokenizer.to_str())
        plain.no_padding()
        spaced = [f" {word}" for word in words.to_pylist()]  # RoBERTa splits a word otherwise at the start of a text
        return np.fromiter(map(len, plain.encode_batch_fast(spaced, add_special_tokens=False)), np.int64)

    def forward(self, tokens: Tokens) -> torch.Tensor:
        inputs = {"input_ids": tokens.ids}
        if tokens.lengths.min() < tokens.ids.shape[1]:
            inputs["attention_mask"] = (np.arange(tokens.ids.shape[1]) < tokens.lengths[:, None]).astype(np.int64)
        if getattr(self.model.config, "type_vocab_size", 0) > 1:
            inputs["token_type_ids"] = tokens.types
        output = self.model(**{name: torch.tensor(values, device=self.device) for name, values in inputs.items()})
        return output.logits if self.stock_head else output.last_hidden_state[:, 0]


def _model_class(stock_head: bool) -> Any:
    return AutoModelForSequenceClassification if stock_head else AutoModel


def _first_token_only(_: nn.Module, states: tuple[torch.Tensor, ...]) -> tuple[torch.Tensor, ...]:
    """Nothing reads the other tokens' last states, so three quarters of the last layer need not be computed."""
    return tuple(state[:, :1] for state in states)
