"""8-bit linear layers for scoring on x86 CPUs."""

import torch
from torch import nn

LEAST_WIDTH = 256  # a narrower layer gets no faster, and loses accuracy


class Int8Linear(nn.Module):
    """Each token gets its own scale. With one per batch, as torch has it, a pair's score would depend on others."""

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        weight = layer.weight.detach()
        # Weights take 7 bits, as AVX2 adds two products in 16.
        self.scales = weight.abs().amax(1).clamp_min(1e-12) / 63
        self.packed = torch.ops.onednn.qlinear_prepack((weight / self.scales[:, None]).round().to(torch.int8), None)
        self.zeros = torch.zeros(len(weight), dtype=torch.int64)
        self.bias = torch.zeros(len(weight)) if layer.bias is None else layer.bias.detach()

    def forward(self, states: torch.Tensor) -> torch.Tensor:
        rows = states.reshape(-1, states.shape[-1])
        step = torch.maximum(rows.amax(1, keepdim=True), -rows.amin(1, keepdim=True)).clamp_min_(1e-12).div_(127)
        levels = (rows / step).add_(128.5).to(torch.int32).to(torch.uint8)  # quicker by way of int32
        product = torch.ops.onednn.qlinear_pointwise(
            levels, 1.0, 128, self.packed, self.scales, self.zeros, None, 1.0, 0, torch.float32, "none", [], ""
        )
        return torch.addcmul(self.bias, product, step, out=product).view(*states.shape[:-1], -1)


def quantise(model: nn.Module) -> None:
    """Replace the linear layers of a transformer's blocks, where the CPU has the instructions for it."""
    if torch.backends.cpu.get_cpu_capability() not in ("AVX2", "AVX512"):
        return
    stacks = [module for module in model.modules() if isinstance(module, nn.ModuleList)]
    for parent in [module for stack in stacks for module in stack.modules()]:
        for name, child in parent.named_children():
            if type(child) is nn.Linear and min(child.weight.shape) >= LEAST_WIDTH:
                setattr(parent, name, Int8Linear(child))
