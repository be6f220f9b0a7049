"""The transformer that ships with erduck: a small change to the weights of an encoder from the hub."""

from pathlib import Path

import safetensors.torch
import torch

from erduck.matching.deep.emtransformer import EMTransformer
from erduck.matching.deep.encoder import Encoder
from erduck.neural.devices import require_finite, using_torch

SHIPPED = Path(__file__).with_name("adapter.safetensors")  # by `python -m training.adapter`

_ENCODER, _MAX_LENGTH = "cross-encoder/ms-marco-MiniLM-L6-v2", 80
_RANK = 64


def unadapted() -> EMTransformer:
    network = EMTransformer(Encoder.pretrained(_ENCODER, _MAX_LENGTH, stock_head=True))
    for weight in network.encoder.model.classifier.parameters():  # it would start at random
        weight.detach().zero_()
    return network


def adapted() -> EMTransformer:
    with using_torch(threads=1), torch.no_grad():
        network = unadapted()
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
