"""The transformer that ships with erduck: a small change to the weights of an encoder from the hub."""

from pathlib import Path

import safetensors.torch
import torch

from erduck.matching.deep.emtransformer import EMTransformer
from erduck.matching.deep.encoder import Encoder
from erduck.neural.devices import require_finite, using_torch
from erduck.neural.pinned import Pinned

SHIPPED = Path(__file__).with_name("adapter.safetensors")  # by `python -m training.adapter`

ENCODER = Pinned(
    "cross-encoder/ms-marco-MiniLM-L6-v2",
    "233902d25c440f23af6f7d6e94d2946bac0bee0a",
    {
        "config.json": "380e02c93f431831be65d99a4e7e5f67c133985bf2e77d9d4eba46847190bacc",
        "model.safetensors": "821d1aa69520101d6e0737f78a042ae25b19e5cb9160701909d10434f4aeb0ae",
        "special_tokens_map.json": "3c3507f36dff57bce437223db3b3081d1e2b52ec3e56ee55438193ecb2c94dd6",
        "tokenizer.json": "d241a60d5e8f04cc1b2b3e9ef7a4921b27bf526d9f6050ab90f9267a1f9e5c66",
        "tokenizer_config.json": "a5c2e5a7b1a29a0702cd28c08a399b5ecc110c263009d17f7e3b415f25905fd8",
    },
)

_MAX_LENGTH, _RANK = 80, 64


def unadapted(folder: str | None = None) -> EMTransformer:
    network = EMTransformer(Encoder.pretrained(ENCODER.folder(folder), _MAX_LENGTH, stock_head=True))
    for weight in network.encoder.model.classifier.parameters():  # it would start at random
        weight.detach().zero_()
    return network


def adapted(folder: str | None = None) -> EMTransformer:
    with using_torch(threads=1), torch.no_grad():
        network = unadapted(folder)
        changes = {name: change.float() for name, change in safetensors.torch.load_file(SHIPPED).items()}
        for name, weight in _trained_weights(network):
            weight += changes[name] if name in changes else changes[f"{name}.up"] @ changes[f"{name}.down"]
    return network


def save_adapter(network: EMTransformer, path: Path) -> None:
    """The change to each large matrix is kept as its best product of two thin ones."""
    changes: dict[str, torch.Tensor] = {}
    before = unadapted().state_dict()
    for name, weight in _trained_weights(network):
        change = weight.detach().cpu() - before[name]
        require_finite("A trained weight", change)
        if change.ndim == 2 and min(change.shape) > 2 * _RANK:
            up, sizes, down = torch.linalg.svd(change, full_matrices=False)
            changes |= {f"{name}.up": up[:, :_RANK] * sizes[:_RANK], f"{name}.down": down[:_RANK]}
        else:
            changes[name] = change
    changes = {name: change.half().contiguous() for name, change in changes.items()}
    require_finite("A weight of the adapter in 16 bits", *changes.values())
    safetensors.torch.save_file(changes, path)


def _trained_weights(network: EMTransformer) -> list[tuple[str, torch.Tensor]]:
    return [(name, weight) for name, weight in network.named_parameters() if weight.requires_grad]
