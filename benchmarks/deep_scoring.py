"""erduck's scoring loop beside sentence-transformers' CrossEncoder.predict, on one model and one task's candidates.

    python -m benchmarks.deep_scoring TASK_FOLDER MODEL_NAME

MODEL_NAME is a saved EMTransformer: see er_models().
"""

import argparse
import tempfile
import time
from pathlib import Path
from unittest import mock

import numpy as np
import torch
from sentence_transformers import CrossEncoder
from transformers import AutoTokenizer

from erduck import pipeline
from erduck.matching.calibrated import CalibratedMatcher
from erduck.matching.deep.catalogue import find_model
from erduck.matching.deep.matcher import DeepMatcher
from erduck.matching.deep.models import network_of, read_model
from erduck.neural.devices import choose_device
from erduck.options import Options
from erduck.profiles import prepare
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
    options = Options(matcher=given.model, relation="one_to_one", device=given.device)
    task = prepare(labelled.a, labelled.b, options)
    own, predicted = DeepMatcher(task, options), DeepMatcher(task, options)
    network = network_of(given.model, read_model(given.model))
    with tempfile.TemporaryDirectory() as folder:
        network.encoder.model.save_pretrained(folder)
        AutoTokenizer.from_pretrained(recipe.base_model).save_pretrained(folder)
        rival = CrossEncoder(folder, max_length=recipe.max_length, device=device.type)
    examples = own.examples(network)
    texts = list(zip(*(side.to_pylist() for side in network.arrange(examples).read()), strict=True))
    own.logits(own.joined.take(slice(1)))  # loads the model, which the rival has done too

    def by_rival() -> CalibratedMatcher:
        """Its scores are calibrated too, but with no pair skipped."""
        logits = rival.predict(texts, show_progress_bar=False) @ np.array([-1, 1], np.float32)
        seconds[:] = time.perf_counter(), time.process_time()
        predicted.logits = lambda pairs: logits
        with mock.patch.object(CalibratedMatcher, "_can_win", lambda _, judged: np.ones(len(judged.a), np.bool_)):
            return CalibratedMatcher(predicted, options)

    def by_erduck() -> CalibratedMatcher:
        matcher = CalibratedMatcher(own, options)
        seconds[:] = time.perf_counter(), time.process_time()
        return matcher

    seconds, scorers = [0.0, 0.0], {"CrossEncoder.predict": by_rival, "erduck": by_erduck}
    torch.set_num_threads(given.threads)
    print(f"{len(texts):,} pairs, {recipe.base_model}, max_length {recipe.max_length}, {given.threads} thread(s)")
    for name, scorer in list(scorers.items()) * given.repeats:
        wall, cpu = time.perf_counter(), time.process_time()
        with running(Run(threads=given.threads)):
            matcher = scorer()
        wall, cpu = seconds[0] - wall, seconds[1] - cpu
        f1 = labelled.link_quality(pipeline.find_links(task, matcher, options).pairs).f1
        print(f"{name:22} {wall:6.1f} s wall {cpu:6.1f} s CPU   F1 {f1:.1f}", flush=True)


if __name__ == "__main__":
    main()
