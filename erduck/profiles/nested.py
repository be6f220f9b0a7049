"""Unfolds lists, structs and JSON into flat columns of text."""

import io
from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from erduck.arrays import as_text, evenly, offsets_of, text_buffers, text_scalar, to_arrow, to_flags, to_numpy
from erduck.errors import ErduckError
from erduck.profiles.patterns import Sample, count_matching

MOST_DEPTH = 100
_MOST_KEYS = 200  # more than this are data, as in a map, and not the names of columns
_MOST_PARTS = 1000
_STRING = r'"(?:[^"\\]|\\.)*"'
_OPENING = r'^\s*(\{\s*["}]|\[\s*(["{\[\]]|(-?\d[\d.e+-]*|null|true|false)\s*(,|\]\s*$)))'

Cleaner = Callable[[str, pa.Array], pa.Array]


def holds_json(texts: pa.Array) -> bool:
    """Most values open as JSON does. The rest may be empty, or be placeholders."""
    few = texts.take(to_arrow(evenly(len(texts), 20)))
    return Sample(few).share(_OPENING) >= 0.5 and 2 * count_matching(texts, r"[\]}]\s*$") >= len(texts)


def unfold(name: str, texts: pa.Array, clean_items: Cleaner = lambda _, items: items) -> dict[str, pa.Array]:
    """A column for each key's path, with a list's items joined. Values of no common shape stay one column."""
    _refuse_deep_nesting(name, texts)
    parsed = _parse(texts) if _has_few_keys(texts) else None
    if parsed is None or _count_parts(parsed.type) > _MOST_PARTS:
        return {name: pc.replace_substring_regex(texts, rf'{_STRING}\s*:|\bnull\b|\\[nrt]|["{{}}\[\]]', " ")}
    return _leaves(name, parsed, clean_items)


def _has_few_keys(texts: pa.Array) -> bool:
    """Every value is looked at, since each key that the parser meets costs a cell in every row."""
    keys = pc.replace_substring_regex(texts, rf'({_STRING})\s*:|{_STRING}|[^"]+', r"\1")
    distinct = pc.unique(pc.ascii_trim(pc.split_pattern(pc.unique(keys), '""').flatten(), '"'))
    return len(distinct) <= min(_MOST_KEYS, 30 + len(texts) // 2)


def _refuse_deep_nesting(name: str, texts: pa.Array) -> None:
    brackets, starts = text_buffers(pc.replace_substring_regex(texts, rf'{_STRING}|[^\[\]{{}}"]+|"', ""))
    opens = (brackets[: starts[-1]] == ord("[")) | (brackets[: starts[-1]] == ord("{"))
    levels = np.append(0, np.cumsum(np.where(opens, 1, -1)))
    # A value that was cut short leaves brackets open, which must not count against the next.
    if (levels[1:] - np.repeat(levels[starts[:-1]], np.diff(starts))).max(initial=0) > MOST_DEPTH:
        raise ErduckError(
            f"Column '{name}' holds a value nested more than {MOST_DEPTH} levels deep. "
            "Extract the parts that matter, or leave the column out with exclude :=."
        )


def _parse(texts: pa.Array) -> pa.Array | None:
    import pyarrow.json

    texts = pc.if_else(pc.match_substring_regex(texts, r"^\s*$"), text_scalar("null"), texts)
    lines = pc.binary_join_element_wise(text_scalar('{"v":'), texts, text_scalar("}\n"), text_scalar(" "))
    data, starts = text_buffers(lines)
    options = pyarrow.json.ReadOptions(use_threads=False, block_size=min(int(starts[-1]) + 1, 2**30))
    try:
        parsed = pyarrow.json.read_json(io.BytesIO(data[: starts[-1]].tobytes()), options)
        parsed.validate(full=True)
    except pa.ArrowInvalid:
        return None
    return parsed["v"].combine_chunks() if parsed.shape == (len(texts), 1) else None


def _count_parts(shape: pa.DataType) -> int:
    return sum(_count_parts(shape.field(number).type) for number in range(shape.num_fields)) or 1


def _leaves(name: str, values: pa.Array, clean_items: Cleaner) -> dict[str, pa.Array]:
    if pa.types.is_struct(values.type):
        members = zip(values.type, values.flatten(), strict=True)
        parts = [_leaves(f"{name}.{key.name}", member, clean_items) for key, member in members]
        return {path: leaf for part in parts for path, leaf in part.items()}
    if pa.types.is_list(values.type):
        return {
            path: _joined(values.offsets, clean_items(path, items))
            for path, items in _leaves(name, values.values, clean_items).items()
        }
    return {name: as_text(values)}


def _joined(offsets: pa.Array, items: pa.Array) -> pa.Array:
    """A semicolon keeps several numbers from being read as one."""
    present = to_arrow(offsets_of(to_flags(items.is_valid()))[to_numpy(offsets, np.int64)])
    return pc.binary_join(pa.LargeListArray.from_arrays(present, items.drop_null()), text_scalar("; "))
