"""The parts of the deep matchers, each against its definition."""

import numpy as np
import pyarrow as pa
import pytest
import torch
from transformers import AutoConfig, AutoModel, AutoTokenizer

from erduck.arrays import text_array
from erduck.errors import Cancelled, ErduckError
from erduck.matching.deep import dader, ditto, ditto_text, gnem, scoring, training, unicorn
from erduck.matching.deep.emtransformer import EMTransformer
from erduck.matching.deep.encoder import Encoder
from erduck.matching.deep.examples import Examples, Texts
from erduck.matching.deep.models import NETWORKS
from erduck.matching.deep.network import Setup
from erduck.neural import devices
from erduck.pairs import Pairs
from erduck.runtime import Run, running

LINES = [f"{'old ' * (number % 7)}mill bakery {number}" for number in range(100)]
CPU = torch.device("cpu")


@pytest.fixture(autouse=True)
def _seeded(_one_thread):
    with devices.using_torch():
        yield


def examples(left, right):
    left, right = np.array(left, np.int32), np.array(right, np.int32)
    return Examples.of(Texts(text_array(LINES)), Pairs(left, right), left % 2 == 0)


def network(kind, name):
    return kind(Encoder.pretrained(name, 32, kind.stock_head)).eval()


SOME = examples(range(40), range(50, 90))


@pytest.mark.parametrize(
    "family", ["bert", "roberta", "xlm-roberta", "camembert", "electra", "distilbert", "deberta-v2"]
)
def test_any_encoder_gives_the_first_tokens_state(tmp_path, tiny, family):
    tokenizer = AutoTokenizer.from_pretrained(tiny)
    sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 64}
    config = AutoConfig.for_model(family, vocab_size=len(tokenizer), pad_token_id=0, embedding_size=32, **sizes)
    model = AutoModel.from_config(config).eval()
    model.save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    inputs = tokenizer(*(side.to_pylist() for side in SOME.read()), padding=True, return_tensors="pt")
    if getattr(config, "type_vocab_size", 0) < 2:
        del inputs["token_type_ids"]
    expected = model(**inputs).last_hidden_state[:, 0]

    encoder = Encoder.pretrained(str(tmp_path), 32, stock_head=False)
    saved = ditto.Ditto(Encoder.untrained(encoder.files(), 32, stock_head=False)).eval()
    saved.encoder.load_state_dict(encoder.state_dict())
    torch.testing.assert_close(saved.encode(SOME), expected, atol=1e-5, rtol=0)
    torch.testing.assert_close(scoring.ready_to_score(saved, CPU).encode(SOME), expected, atol=0.05, rtol=0)


def test_batches_keep_to_the_token_budget():
    lengths = np.random.default_rng(0).integers(5, 200, 1000)
    for padded in (True, False):
        batches = scoring.token_batches(lengths, 150, padded)
        assert sorted(np.concatenate(batches)) == list(range(1000))
        assert all(len(batch) == 1 or len(batch) * lengths[batch].max() <= 150 for batch in batches)
        assert any(np.ptp(lengths[batch]) for batch in batches) == padded


def limit_memory(model, rows):
    def check(_, arguments):
        if len(arguments[0].ids) > rows:
            raise torch.OutOfMemoryError("CUDA out of memory")

    return model.encoder.register_forward_pre_hook(check)


def test_running_out_of_memory_shrinks_the_batches(tiny):
    model = network(EMTransformer, tiny)
    trainer = training._Trainer(model, next(model.phases(Setup(np.random.default_rng(0)))), epochs=1)

    def outcome():
        trainer.splitter.run(lambda parts: trainer._gradients(SOME, parts), np.arange(16))
        return scoring.logits(model, SOME, SOME), model.encoder.model.classifier.weight.grad.clone()

    expected = outcome()
    limit_memory(model, rows=3)
    torch.testing.assert_close(outcome(), expected, atol=1e-4, rtol=0)
    assert trainer.splitter.parts == 8
    limit_memory(model, rows=0)
    with pytest.raises(ErduckError, match="too little memory"):
        outcome()


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
@pytest.mark.parametrize("kind", NETWORKS)
def test_mixed_precision_trains_and_scores(tiny, monkeypatch, kind, dtype):
    """The CPU can autocast and scale gradients too, which runs the lines that a GPU would."""
    for module in (devices, training):
        monkeypatch.setattr(module, "half_precision", lambda device: dtype)
    model, few = network(NETWORKS[kind], tiny), examples([0, 1, 2], [9, 9, 8])
    setup = Setup(np.random.default_rng(0), few, "invgan_kd")
    assert np.isfinite(training.train(model, few, few, setup, epochs=1)).all()
    halved = scoring.probabilities(model, few, few)
    monkeypatch.undo()
    assert 0 < np.abs(halved - scoring.probabilities(model, few, few)).max() < 0.05


def test_auto_takes_a_gpu_and_a_missing_one_is_an_error(monkeypatch):
    for cuda, mps, expected in ((True, True, "cuda"), (False, True, "mps"), (False, False, "cpu")):
        monkeypatch.setattr(torch.cuda, "is_available", lambda found=cuda: found)
        monkeypatch.setattr(torch.backends.mps, "is_available", lambda found=mps: found)
        assert devices.choose_device("auto").type == expected
    with pytest.raises(ErduckError, match="finds no such device"):
        devices.choose_device("cuda")


def test_a_batch_can_be_cancelled_halfway_in_both_directions(tiny):
    model = network(EMTransformer, tiny)
    with running(Run()) as run:
        loss = model.encode(SOME).sum()
        run.cancelled.set()
        for work in (loss.backward, lambda: model.encode(SOME)):
            with pytest.raises(Cancelled):
                work()


def test_gnem_equals_the_published_layer_on_a_whole_graph(tiny, monkeypatch):
    monkeypatch.setattr(gnem, "BLOCK_NODES", 4)
    model, nodes = network(gnem.Gnem, tiny), examples(range(10), [50, 51] * 4 + [50, 52])
    states = torch.randn(10, model.encoder.width)
    first_layer = torch.cat([model.edge_from.weight, model.edge_to.weight], 1)
    for centre in (50, 51, 52):
        h = states[nodes.right == centre]
        both = torch.cat(torch.broadcast_tensors(h[:, None], h[None]), 2)
        attention = model.edge_weight(torch.relu(both @ first_layer.T + model.edge_from.bias))[..., 0].softmax(1)
        u = model.update(torch.cat([h, attention @ h], 1))
        z = torch.sigmoid(model.gate(torch.cat([u, h], 1)))
        expected = model.head(torch.relu(z * torch.tanh(u) + (1 - z) * h))
        torch.testing.assert_close(model.classify(states, nodes)[nodes.right == centre], expected)


def test_gnem_bounds_its_work_around_a_popular_record(tiny, monkeypatch):
    model, star = network(gnem.Gnem, tiny), examples(range(99), [99] * 99)
    nodes = model.arrange(star)
    assert max(map(len, model.batches(nodes, np.random.default_rng(0)))) <= gnem.MOST_PEERS + 16
    assert max(len(chunk) for _, chunk in model.chunks(nodes, nodes, 10)) <= gnem.MOST_PEERS + 20
    whole = scoring.probabilities(model, star, star)
    monkeypatch.setitem(scoring.SIZES, "cpu", scoring.Sizes(10, 50))
    assert scoring.probabilities(model, star.take(np.arange(99)[::-1]), star)[::-1] == pytest.approx(whole, abs=1e-5)


def test_no_pair_is_both_trained_on_and_held_out(tiny):
    pairs = examples(np.arange(200) // 4, 50 + np.arange(200) % 50)
    for kind in (EMTransformer, gnem.Gnem):
        taught, held = training.split(network(kind, tiny), pairs, 150, np.random.default_rng(0))
        assert 100 < len(taught) + len(held) <= 150 and len(held) and not set(taught.keys()) & set(held.keys())


def test_ditto_serialises_with_domain_knowledge():
    table = pa.table({"Title": ["tv kdl40x 1999 64gb", None], "price": ["3.14159 5.0 2.5", "ab12345"]})
    assert ditto_text.serialise(table).to_pylist() == [
        "COL title VAL tv kdl40x DATE 1999 QUANTITY 64gb COL price VAL 3.14 5 2.50",
        "COL price VAL ID ab12345",
    ]


def test_ditto_summarises_to_the_rare_and_shared_words():
    texts = ("the red red zax mill of old", "the zax of old", "the mill of old", "the mill of old", "zax")
    lines = text_array([f"COL t VAL {words}" for words in texts])
    summaries = ditto_text.Summaries(lines, lambda words: np.ones(len(words), np.int64), budget=12)
    left, right = summaries.of(np.array([0, 0, 0]), np.array([1, 2, 4]))
    assert left.to_pylist()[:2] == ["COL t VAL the red zax", "COL t VAL the red mill"]
    assert (len(left[2].as_py().split()), right[2].as_py()) == (8, "COL t VAL zax")  # it takes what its partner leaves


def test_mixda_changes_words_but_keeps_the_markers_in_order():
    pair = "COL name VAL old mill bakery COL city VAL leeds", "COL name VAL mill bakery ltd"
    random = np.random.default_rng(0)
    altered = [ditto.augment(*pair, random) for _ in range(200)]
    assert len(set(altered)) > 50
    for text in (text for texts in altered for text in texts):
        markers = [word for word in text.split() if word.isupper()]
        assert markers in (["COL", "VAL"], ["COL", "VAL"] * 2) and set(text.split()) <= set(" ".join(pair).split())


def test_mmd_is_zero_only_for_like_batches():
    one, other = torch.randn(2, 64, 8)
    assert dader.squared_mmd(one, one) == pytest.approx(0, abs=1e-6)
    assert dader.squared_mmd(one, other + 2) > 10 * dader.squared_mmd(one, other) > 0


def test_unicorns_routing_losses():
    uniform, decided = torch.full((12, 6), 1 / 6), torch.eye(6)
    assert (unicorn.imbalance(uniform), unicorn.entropy(uniform)) == pytest.approx((0, np.log(6)))
    assert (unicorn.imbalance(decided), unicorn.entropy(decided)) == (0, 0)
    assert unicorn.imbalance(decided[:1]) == pytest.approx(6)
