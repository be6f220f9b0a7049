import pytest
import torch

from erduck.neural.int8 import LEAST_WIDTH, quantise


@pytest.mark.skipif(torch.backends.cpu.get_cpu_capability() not in ("AVX2", "AVX512"), reason="needs an x86 CPU")
def test_wide_layers_are_rounded_to_8_bits_row_by_row_and_narrow_ones_are_not():
    torch.manual_seed(0)
    layers = torch.nn.ModuleList([torch.nn.Linear(LEAST_WIDTH, width) for width in (LEAST_WIDTH, 8)])
    states = torch.randn(20, LEAST_WIDTH)
    with torch.no_grad():
        wide, narrow = (layer(states) for layer in layers)
        quantise(layers)
        assert 0 < (layers[0](states) - wide).abs().max() < 0.05
        assert torch.equal(layers[0](states[:3]), layers[0](states)[:3])
        assert torch.equal(layers[1](states), narrow)
