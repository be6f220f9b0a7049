"""Unfolds lists, structs and JSON into flat columns of text."""

import io
import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from erduck.arrays import as_text, evenly, text_buffers, text_scalar, to_arrow
from erduck.errors import ErduckError

MOST_DEPTH = 100
_MOST_KEYS = 200  # more than this are data, as in a map, and not the names of columns
_STRING = r'"(?:[^"\\]|\\.)*"'


def holds_json(texts: pa.Array) -> bool:
    looks = pc.match_substring_regex(_sample(texts), r'(?s)^\s*(\{\s*["}].*|\[\s*(["{\[\d-].*)?\]|null)\s*$')
    return bool(pc.all(looks).as_py() and pc.any(pc.match_substring_regex(_sample(texts), r"[{\[]")).as_py())


def unfold(name: str, texts: pa.Array) -> dict[str, pa.Array]:
    """A column for each key's path, with a list's items joined. Values of no common shape stay one column."""
    _refuse_deep_nesting(name, texts)
    keys = {key for text in _sample(texts).to_pylist() for key in re.findall(rf"({_STRING})\s*:", text[:20_000])}
    parsed = _parse(texts) if len(keys) <= min(_MOST_KEYS, 30 + len(texts) // 2) else None
    if parsed is None:
        return {name: pc.replace_substring_regex(texts, rf'{_STRING}\s*:|\bnull\b|\\[nrt]|["{{}}\[\]]', " ")}
    return _leaves(name, parsed)


def _sample(texts: pa.Array) -> pa.Array:
    return texts.take(to_arrow(evenly(len(texts), 300)))


def _refuse_deep_nesting(name: str, texts: pa.Array) -> None:
    brackets, _ = text_buffers(pc.replace_substring_regex(texts, rf'{_STRING}|[^\[\]{{}}"]+|"', ""))
    opens = (brackets == ord("[")) | (brackets == ord("{"))
    if len(brackets) and np.cumsum(np.where(opens, 1, -1)).max() > MOST_DEPTH:
        raise ErduckError(
            f"Column '{name}' holds a value nested more than {MOST_DEPTH} levels deep. "
            "Extract the parts that matter, or leave the column out with exclude :=."
        )


def _parse(texts: pa.Array) -> pa.Array | None:
    import pyarrow.json

    lines = pc.binary_join_element_wise(text_scalar('{"v":'), texts, text_scalar("}\n"), text_scalar(" "))
    data, starts = text_buffers(lines)
    options = pyarrow.json.ReadOptions(use_threads=False, block_size=min(int(starts[-1]) + 1, 2**30))
    try:
        parsed = pyarrow.json.read_json(io.BytesIO(data[: starts[-1]].tobytes()), options)
    except pa.ArrowInvalid:
        return None
    return parsed["v"].combine_chunks() if parsed.shape == (len(texts), 1) else None


def _leaves(name: str, values: pa.Array) -> dict[str, pa.Array]:
    if pa.types.is_struct(values.type):
        parts = [_leaves(f"{name}.{key.name}", part) for key, part in zip(values.type, values.flatten(), strict=True)]
        return {path: leaf for part in parts for path, leaf in part.items()}
    if pa.types.is_list(values.type):
        return {
            path: pc.binary_join(
                pa.ListArray.from_arrays(values.offsets, pc.coalesce(items, text_scalar(""))), text_scalar(" ")
            )
            for path, items in _leaves(name, values.values).items()
        }
    return {name: as_text(values)}
