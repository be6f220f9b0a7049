"""Trains and scores each deep matcher on a GPU, and scores with the same model on the CPU. It needs no duckdb."""

import argparse
import os
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from erduck import pipeline
from erduck.generators import link_task
from erduck.matching.deep import train_model
from erduck.matching.deep.catalogue import BASE_MODEL
from erduck.options import DEEP_MATCHERS, Options
from erduck.pairs import pair_keys
from erduck.selection.sbert import embed
from erduck.selection.texts import record_texts
from erduck.tables import Table


def timed(work: Callable[..., object], *arguments: object) -> tuple:
    started = time.perf_counter()
    return work(*arguments), time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.devices", description=__doc__)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--rows", type=int, default=10_000)
    given = parser.parse_args()
    a, b, matches = link_task("products", given.rows, seed=100)
    a, b, devices = Table("a", a), Table("b", b), (given.device, "cpu")
    task, _ = pipeline.fit(a, b, Options(matcher="zeroer", calibrate=False))  # which also compiles the join
    print(f"| matcher | training s | scoring s, {' | scoring s, '.join(devices)} | F1, {' | F1, '.join(devices)} |")
    print("|---|---:|---:|---:|---:|---:|")
    for number, matcher in enumerate([DEEP_MATCHERS[0], *DEEP_MATCHERS]):
        options = Options(matcher=matcher, train_on="products", epochs=3, device=given.device, calibrate=False)
        model, training = timed(train_model, f"model-{number}", options, False, "products")
        seconds, f1 = [], []
        for device in devices:
            links, own = timed(pipeline.link, a, b, replace(options, matcher=model.name, device=device))
            seconds.append(own)
            f1.append(
                200 * np.isin(pair_keys(*links.pairs), pair_keys(*matches)).sum() / (len(links.a) + len(matches.a))
            )
        if number:  # the first only warms the device up
            print(f"| {matcher} | {' | '.join(f'{figure:.1f}' for figure in (training, *seconds, *f1))} |", flush=True)
    vectors = {}
    for device in devices:
        embed(record_texts(task)[:100], options := Options(model=BASE_MODEL, device=device))
        vectors[device], seconds = timed(embed, record_texts(task), options)
        print(f"Embedding {len(task.cells):,} records on {device}: {seconds:.1f} s")
    print(f"Least cosine between the two: {np.einsum('ij,ij->i', *vectors.values()).min():.5f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as os.environ["ERDUCK_HOME"]:
        main()
