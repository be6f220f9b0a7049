"""Numbers that are not finite are an error, and are never saved."""

import duckdb
import numpy as np
import pyarrow as pa
import pytest
import torch
from transformers import AutoModel, AutoTokenizer

from erduck.errors import ErduckError
from erduck.matching.deep import adapter, training
from erduck.matching.deep.emtransformer import EMTransformer
from erduck.matching.deep.encoder import Encoder
from erduck.matching.deep.examples import Examples, Texts
from erduck.matching.deep.network import Phase, Setup
from erduck.matching.deep.scoring import probabilities
from erduck.options import DEEP_MATCHERS, Options
from erduck.pairs import Pairs
from erduck.selection.sbert import embed
from training.adapter import train_adapter


@pytest.fixture(scope="module")
def broken(tiny, tmp_path_factory):
    """The folder of a real encoder with one weight of NaN."""
    model, folder = AutoModel.from_pretrained(tiny), tmp_path_factory.mktemp("broken")
    model.embeddings.LayerNorm.bias.data[0] = torch.nan
    model.save_pretrained(folder)
    AutoTokenizer.from_pretrained(tiny).save_pretrained(folder)
    return str(folder)


@pytest.fixture
def network(tiny):
    return EMTransformer(Encoder.pretrained(tiny, 16, stock_head=True))


def examples(count=64):
    rows = np.arange(count, dtype=np.int32)
    texts = Texts(pa.array([f"tea {row // 2}" for row in range(2 * count + 1)]))
    return Examples.of(texts, Pairs(2 * rows, 2 * rows + 1 + rows % 2), rows % 2 == 0, np.ones(count, np.float32))


def train(network):
    return training.train(network, examples(), examples(8), Setup(np.random.default_rng(0)), 1)


def spoil_word(network, word):
    network.encoder.model.get_input_embeddings().weight[network.encoder.tokenizer.token_to_id(word)] = torch.nan


@pytest.mark.parametrize("matcher", DEEP_MATCHERS)
def test_a_loss_of_nan_saves_no_model(con, generate, home, broken, matcher):
    generate("t", rows=30)
    con.sql("CALL er_library_add('ours', 't_a', 't_b', 't_truth')")
    adapt = ", adapt_to := 'ours'" * (matcher == "dader")
    with pytest.raises(duckdb.Error, match="The training loss is not finite"):
        con.sql(f"CALL er_train('m', 'ours', matcher := '{matcher}', base_model := '{broken}', max_pairs := 32{adapt})")
    assert con.sql("FROM er_models()").fetchall() == []


def test_a_later_phase_is_checked_too(network):
    def phases(setup):
        yield from EMTransformer.phases(network, setup)
        yield Phase(lambda batch: network.loss(batch, setup) + torch.inf, network.rates())

    network.phases = phases
    with pytest.raises(ErduckError, match="The training loss is not finite"):
        train(network)


def test_a_weight_that_no_pair_reads_is_checked(network):
    spoil_word(network, "coffee")
    with pytest.raises(ErduckError, match="A trained weight is not finite"):
        train(network)


def test_an_overflow_in_validation_is_an_error(network):
    network.encoder.model.classifier.register_forward_hook(lambda layer, _, output: output / layer.training)
    with pytest.raises(ErduckError, match="is not finite"):
        train(network)


def test_scores_and_embeddings_are_checked(network, broken):
    spoil_word(network, "tea")
    with pytest.raises(ErduckError, match="A pair's score is not finite"):
        probabilities(network.eval(), examples(), examples())
    with pytest.raises(ErduckError, match="An embedding is not finite"):
        embed(pa.array(["tea"]), Options(model=broken))


@pytest.fixture
def _scaling_as_on_mps(monkeypatch):
    """The loss is scaled, and the fused kernel ignores the scaler's verdict."""
    fused = torch._fused_adamw_
    monkeypatch.setattr(training, "half_precision", lambda _: torch.float16)
    monkeypatch.setattr(torch, "_fused_adamw_", lambda *given, **named: fused(*given, **named | {"found_inf": None}))


@pytest.mark.usefixtures("_scaling_as_on_mps")
def test_a_step_whose_gradient_overflows_is_skipped(network):
    weight, factors = network.encoder.model.classifier.weight, [torch.inf, 1, torch.inf, 1]
    weight.register_hook(lambda gradient: gradient * factors.pop())
    before = weight.detach().clone()
    (epoch,) = train(network)
    assert not factors and 0 < (weight - before).abs().max() < 0.01 and 0.5 < epoch.validation_loss < 1


@pytest.mark.usefixtures("_scaling_as_on_mps")
def test_a_training_with_fewer_steps_than_the_scale_needs_still_learns(network):
    weight, overflows = network.encoder.model.classifier.weight, [torch.inf] * 6
    weight.register_hook(lambda gradient: gradient * (overflows.pop() if overflows else 1))
    before = weight.detach().clone()
    train(network)
    assert 0 < (weight - before).abs().max() < 0.01


@pytest.mark.usefixtures("_scaling_as_on_mps")
def test_training_in_which_every_step_is_skipped_is_an_error(network):
    network.encoder.model.classifier.weight.register_hook(lambda gradient: gradient * torch.inf)
    with pytest.raises(ErduckError, match="overflowed in every step"):
        train(network)


def test_no_adapter_is_written_after_a_loss_of_nan(network, tmp_path, monkeypatch):
    spoil_word(network, "tea")
    monkeypatch.setattr("training.adapter.unadapted", lambda: network)
    with pytest.raises(ErduckError, match="The training loss is not finite"):
        train_adapter(examples(216), 16, 0, [tmp_path / "adapter"])
    assert [*tmp_path.iterdir()] == []


@pytest.mark.parametrize("value", [torch.nan, 1e6])
def test_no_adapter_is_written_that_16_bits_cannot_hold(network, tiny, tmp_path, monkeypatch, value):
    monkeypatch.setattr(adapter, "unadapted", lambda: EMTransformer(Encoder.pretrained(tiny, 16, stock_head=True)))
    network.encoder.model.classifier.bias.data[0] = value
    with pytest.raises(ErduckError, match="is not finite"):
        adapter.save_adapter(network, tmp_path / "adapter")
    assert [*tmp_path.iterdir()] == []
