"""The options that the engine reads, with their defaults."""

from dataclasses import dataclass
from typing import Literal

Relation = Literal["one_to_one", "many_to_one", "one_to_many", "many_to_many"]


@dataclass(frozen=True)
class Options:
    threshold: float = 0.5
    relation: Literal["auto"] | Relation = "auto"
    keep: Literal["matched", "a", "b", "all"] = "matched"
    clustering: Literal["umc", "ec", "average", "components"] | None = None
    align: dict[str, str] | None = None
    exact: list[str] | None = None
    matcher: str = "fast"
    semantic: bool = False
    # None leaves a join setting to the matcher: the paper's default, or the fast matcher's own.
    k: int | None = None
    q: int | None = None
    metric: Literal["cosine", "dice", "jaccard"] | None = None
    prep: bool | None = None
    multiset: bool | None = None
    index: Literal["larger", "smaller", "a", "b"] | None = None
    budget: int | None = None
    model: str = "sentence-transformers/all-MiniLM-L6-v2"
    train_on: str | None = None
    base_model: str | None = None
    epochs: int = 25
    max_pairs: int | None = None
    max_length: int | None = None
    adaptation: Literal["mmd", "invgan_kd"] = "mmd"
    device: Literal["auto", "cpu", "cuda", "mps"] = "auto"
