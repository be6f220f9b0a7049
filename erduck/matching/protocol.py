"""What the pipeline asks of every matcher."""

from typing import NamedTuple, Protocol

from erduck.options import Relation
from erduck.pairs import Pairs, Scored
from erduck.profiles import Task
from erduck.tables import Floats

CERTAIN = 9.0  # log-odds beyond which no label moves a score


class Explanation(NamedTuple):
    """For each pair, the effects, the baseline and the competitors' part add up to the score's logit."""

    similarity: Floats  # pair by field; NaN where a value is missing
    effect: Floats
    baseline: Floats
    competitors: Floats
    learned: Floats | None = None  # from labels


class Traits(NamedTuple):
    """What a matcher goes by, each as pair by member by trait."""

    fields: Floats  # the weightiest ones
    ends: Floats  # each record beside its other pairs; within one table, their mean
    pair: Floats  # one member


class Matcher(Protocol):
    """A matcher fitted to one task. Pairs hold record numbers; within one table, a <= b."""

    task: Task  # as the matcher took it, which may be with fewer fields and records than it was given
    reach: int  # the pairs per record that its candidates can be trusted to hold within a large cluster

    @property
    def untaught(self) -> "Matcher":
        """Without what labels taught it."""

    @property
    def explainer(self) -> "Explains | None":
        """None if it judges a pair only as a whole."""

    def candidates(self) -> Scored:
        """The pairs worth scoring, each once, with its probability of being a match."""

    def score(self, pairs: Pairs) -> Floats:
        """Score any pairs, a record with itself too. A score does not depend on which other pairs are asked for."""

    def relation(self) -> Relation:
        """The relation in the options, or for 'auto' the one that the data shows."""


class Explains(Protocol):
    """A matcher whose scores can be split by field."""

    def explain(self, pairs: Pairs) -> Explanation: ...

    def traits(self, pairs: Pairs) -> Traits:
        """Of a few thousand pairs at most."""

    def field_weights(self) -> Floats:
        """Each field's share in telling matches from random pairs."""
