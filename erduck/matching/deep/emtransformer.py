"""EMTransformer (Brunner and Stockinger, 2020): the two records as a sentence pair, under the stock classifier."""

import torch

from erduck.matching.deep.examples import Examples
from erduck.matching.deep.network import Network


class EMTransformer(Network):
    stock_head = True

    def classify(self, states: torch.Tensor, examples: Examples) -> torch.Tensor:
        return states
