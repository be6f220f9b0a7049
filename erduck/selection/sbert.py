"""SBERT embeddings, and the cosines of pairs."""

import functools
import re
import time
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from erduck.neural import require_extra
from erduck.options import Options
from erduck.pairs import Pairs
from erduck.runtime import checkpoint, in_chunks, notify, stage
from erduck.selection.texts import join_values
from erduck.tables import Floats, Table

DEFAULT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
BATCH_CHARACTERS = {"cpu": 4_000, "cuda": 200_000, "mps": 40_000}
LONG_WAIT_SECONDS = 60


@functools.lru_cache(maxsize=1)
def _load(name: str, device: str) -> Any:
    from sentence_transformers import SentenceTransformer

    from erduck.neural.devices import make_cancellable, moved
    from erduck.neural.loading import load_pretrained

    def load(offline: bool) -> Any:
        return SentenceTransformer(name, device="cpu", local_files_only=offline, model_kwargs={"use_safetensors": True})

    model = moved(load_pretrained(name, "model", load), device)
    make_cancellable(model)
    return model


def embed(texts: pa.Array, options: Options) -> Floats:
    """A unit vector per text. Each distinct text is embedded once, in batches that do not depend on their order."""
    require_extra("sentence_transformers")
    import torch

    from erduck.neural.devices import Splitter, choose_device, mixed_precision, require_finite, using_torch

    stage("embedding records")
    device = choose_device(options.device)
    model = _load(name := options.model or DEFAULT_MODEL, device.type)
    prefix = "query: " if re.search(r"(^|[/_-])e5([_-]|$)", name) else ""  # E5 was trained with it, and does not say so
    distinct = pa.table({"text": (unique := pc.unique(texts)), "length": pc.utf8_length(unique)})
    distinct = distinct.sort_by([("length", "descending"), ("text", "ascending")])
    done = np.cumsum(distinct["length"].to_numpy() + 16)
    cuts = np.flatnonzero(np.diff(done // BATCH_CHARACTERS[device.type])) + 1
    vectors = np.empty((len(distinct), model.get_embedding_dimension()), np.float32)

    def encode(parts: list[np.ndarray]) -> None:
        for part in parts:
            lines = [prefix + line for line in distinct["text"].take(part).to_pylist()]
            vectors[part] = model.encode(
                lines, batch_size=len(part), normalize_embeddings=True, show_progress_bar=False
            )
            require_finite("An embedding", torch.from_numpy(vectors[part]))

    splitter, started = Splitter(), time.monotonic()
    with using_torch(device), mixed_precision(device):
        for number, batch in enumerate(np.split(np.arange(len(distinct)), cuts) if len(distinct) else []):
            splitter.run(encode, batch)
            checkpoint(fraction := done[batch[-1]] / done[-1])
            if number == 10 and (seconds := (time.monotonic() - started) / fraction) > LONG_WAIT_SECONDS:
                notify(f"embedding {len(distinct):,} records will take about {seconds / 60:.0f} min")
    return vectors[pc.index_in(texts, distinct["text"]).to_numpy()]


def cosines(a: Floats, b: Floats, pairs: Pairs) -> Floats:
    def chunk(start: int, stop: int) -> Floats:
        return np.einsum("ij,ij->i", a[pairs.a[start:stop]], b[pairs.b[start:stop]])

    return np.concatenate(in_chunks(chunk, len(pairs.a), 8192)).clip(-1, 1)


def pair_cosines(texts: pa.Array, pairs: Pairs, options: Options) -> Floats:
    """The cosine of each pair of positions in `texts`. A text that is in no pair is not embedded."""
    used, places = np.unique(np.concatenate(pairs), return_inverse=True)
    vectors = embed(texts.take(used), options)
    return cosines(vectors, vectors, Pairs(*places.astype(np.int32).reshape(2, -1)))


def row_similarities(a: Table, b: Table | None, pairs: Pairs, options: Options) -> Floats:
    """The cosine of each pair of rows, read as the paper reads them: the values as they are, joined by spaces."""
    texts = pa.concat_arrays([join_values(table.columns) for table in (a, b) if table is not None])
    return pair_cosines(texts, pairs if b is None else Pairs(pairs.a, pairs.b + len(a)), options)
