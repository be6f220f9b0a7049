"""erduck's scoring loop beside sentence-transformers' CrossEncoder.predict, on one model and one task's candidates.

    python -m benchmarks.deep_scoring TASK_FOLDER MODEL_NAME

MODEL_NAME is a saved EMTransformer: see er_models().
"""

import argparse
import tempfile
import time
from pathlib import Path
from types import SimpleNamespace

import torch
from sentence_transformers import CrossEncoder
from transformers import AutoTokenizer

from erduck import pipeline
from erduck.matching.deep.catalogue import find_model
from erduck.matching.deep.models import open_network
from erduck.matching.deep.scoring import probabilities, ready_to_score
from erduck.neural.devices import choose_device
from erduck.options import Options
from erduck.pairs import Scored
from erduck.runtime import Run, running
from training.tasks import read_task


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("task", type=Path)
    parser.add_argument("model")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--repeats", type=int, default=2)
    given = parser.parse_args()
    labelled, recipe, device = read_task(given.task), find_model(given.model).recipe, choose_device(given.device)
    task, matcher = pipeline.fit(labelled.a, labelled.b, Options(matcher=given.model))
    network = open_network(given.model)
    with tempfile.TemporaryDirectory() as folder:
        network.encoder.model.save_pretrained(folder)
        AutoTokenizer.from_pretrained(recipe.base_model).save_pretrained(folder)
        rival = CrossEncoder(folder, max_length=recipe.max_length, device=device.type)
    examples = matcher.examples(ready_to_score(network, device))
    texts = list(zip(*(side.to_pylist() for side in network.arrange(examples).read()), strict=True))
    scorers = {
        "CrossEncoder.predict": lambda: rival.predict(texts, apply_softmax=True, show_progress_bar=False)[:, 1],
        "erduck": lambda: probabilities(network, examples, examples),
    }

    torch.set_num_threads(given.threads)
    print(f"{len(texts):,} pairs, {recipe.base_model}, max_length {recipe.max_length}, {given.threads} thread(s)")
    for name, scorer in list(scorers.items()) * given.repeats:
        wall, cpu = time.perf_counter(), time.process_time()
        with running(Run(threads=given.threads)):
            scores = scorer()
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
        scored = Scored(*matcher.joined, scores)
        fixed = SimpleNamespace(candidates=lambda scored=scored: scored, relation=lambda: "one_to_one")
        f1 = labelled.link_quality(pipeline.find_links(task, fixed, Options()).pairs).f1
        print(f"{name:22} {wall:6.1f} s wall {cpu:6.1f} s CPU   F1 {f1:.1f}", flush=True)


if __name__ == "__main__":
    main()
