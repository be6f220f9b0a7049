"""The options that the engine reads. Each is declared once: SQL's parameters, checks and help follow from here."""

from dataclasses import dataclass, field
from typing import Any, Literal

Relation = Literal["one_to_one", "many_to_one", "one_to_many", "many_to_many"]
Kind = Literal["text", "code", "quantity", "date", "position", "aliases"]

FAST_MATCHERS = ("fast", "best")
DEEP_MATCHERS = ("emtransformer", "ditto", "gnem", "dader", "unicorn")
MATCHERS = (*FAST_MATCHERS, "zeroer", *DEEP_MATCHERS)
RULES = ("agree", "near", "once_per", "identify")
MOST_COLUMNS = 2_000  # of evidence, per table


def option(default: Any, about: str, least: float | None = None, most: float | None = None) -> Any:
    return field(default=default, metadata={"about": about, "least": least, "most": most})


@dataclass(frozen=True)
class Options:
    threshold: float = option(0.5, "Least score of a match.", 0, 1)
    relation: Literal["auto"] | Relation = option(
        "auto", "How many rows may match one. `auto` is one-to-one unless the data shows that a side holds duplicates."
    )
    keep: Literal["matched", "a", "b", "all"] = option("matched", "Which unmatched rows to list too, with NULLs.")
    clustering: Literal["umc", "ec", "average", "components"] | None = option(
        None, "`umc` (the default) or `ec` for one-to-one links; `average` (the default) or `components` for entities."
    )
    inertia: float = option(
        0.5, "With `previous`, the log-odds that favour the earlier decision on a pair. 0 decides afresh.", 0, 10
    )
    align: dict[str, str] | None = option(
        None, "Columns of a and of b that hold the same thing, such as `{'zip': 'postcode'}`, over what was inferred."
    )
    exact: list[str] | None = option(None, "Columns that must agree, such as a tenant. NULL agrees only with NULL.")
    columns: list[str] | None = option(
        None, "The columns that say what the entity is; by default all but the id. Rows equal in all of them are one."
    )
    kinds: dict[str, str] | None = option(
        None, "What columns hold, over what was inferred: `{'aka': 'aliases'}`. `er_columns` shows the same words."
    )
    agree: list[str] | None = option(None, "Columns in which an entity has one value. NULL agrees with anything.")
    identify: list[str] | None = option(None, "Columns whose equal values match, unless another rule forbids it.")
    once_per: list[str] | None = option(None, "Columns for each of whose values an entity has at most one row.")
    near: dict[str, float] | None = option(
        None, "The most that an entity's values may differ: `{'born': 365}`. In days, metres or the column's unit.", 0
    )
    matcher: str = option(
        "fast",
        "`fast`, `best`, `emtransformer`, `ditto`, `gnem`, `zeroer`, `dader`, `unicorn`, or a saved model's name.",
    )
    calibrate: bool = option(True, "For the paper's matchers: fit its scores to the task. `false` is the paper's way.")
    semantic: bool = option(False, "Add SBERT neighbours and SBERT cosine to the fast matcher.")
    # None leaves a join setting to the matcher: the paper's default, or the fast matcher's own.
    k: int | None = option(None, "Neighbours per query row. The paper's join takes 5.", 1, 10_000)
    q: int | None = option(None, "Characters per token. The paper's join takes 5.", 1, 32)
    metric: Literal["cosine", "dice", "jaccard"] | None = option(None, "Token similarity. The paper's is `cosine`.")
    prep: bool | None = option(None, "Drop English stop words and stem, as the paper's join does.")
    multiset: bool | None = option(None, "Count a token's repeats, as the paper's join does.")
    index: Literal["larger", "smaller", "a", "b"] | None = option(
        None, "The table that is indexed; the other one queries it. The paper indexes the `larger`."
    )
    budget: int | None = option(None, "Most postings that one query reads, rarest tokens first.", 1, 2**31 - 1)
    model: str | None = option(
        None, "The SBERT model: a hub name or a local folder. By default `sentence-transformers/all-MiniLM-L6-v2`."
    )
    train_on: str | None = option(None, "The library entry to train on; by default all of them.")
    base_model: str | None = option(
        None, "The encoder that a deep matcher starts from: a hub name or a folder. For `best`, a copy of its own."
    )
    epochs: int = option(25, "Most passes over the training pairs; training may stop earlier.", 1, 1000)
    max_pairs: int | None = option(
        None, "Most training pairs; for `best`, most pairs that its transformer reads.", 1, 2**31 - 1
    )
    max_length: int | None = option(None, "Most tokens of a pair that a deep matcher reads.", 8, 8192)
    adaptation: Literal["mmd", "invgan_kd"] = option("mmd", "How `dader` adapts to the tables at hand.")
    device: Literal["auto", "cpu", "cuda", "mps"] = option("auto", "Where a deep matcher or SBERT runs.")
    cluster: str | None = option(None, "A Ray cluster for the search and the scoring: `'auto'` or its address.")

    def given(self) -> dict[str, Any]:
        """Those that differ from their defaults."""
        return {name: value for name, value in vars(self).items() if value != getattr(Options, name)}

    def rule_columns(self) -> list[tuple[str, str]]:
        """Each rule's option and column."""
        return [(rule, name) for rule in RULES for name in getattr(self, rule) or ()]
