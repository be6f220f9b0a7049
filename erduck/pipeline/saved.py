"""`matcher := name` for a model from er_fit: its options, its reading of the tables, and its matcher."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import pyarrow as pa

from erduck.errors import ErduckError
from erduck.matching.fast.matcher import FastMatcher
from erduck.matching.fast.scores import Learned
from erduck.matching.protocol import Matcher
from erduck.options import MATCHERS, RULES, Options
from erduck.pairs import Labels
from erduck.pipeline.labels import record_labels
from erduck.pipeline.learning import TaughtMatcher, level_correction
from erduck.pipeline.model_files import Contents, Description, Facts, Trained, find_facts, read_contents
from erduck.pipeline.model_rows import in_sample
from erduck.profiles import Ignored, Task
from erduck.profiles.preparation import SIDES
from erduck.profiles.rules import under_rules
from erduck.profiles.schema import Schema, read_task, rule_readings
from erduck.profiles.stacking import Source, Stacking, in_stack
from erduck.runtime import notify, stage
from erduck.tables import Table

_READING_OPTIONS = ("align", "exact", "columns", "kinds", *RULES)  # a call cannot change what the model read by
# No others are taken from a model's folder, which may come from anywhere: `cluster` would send the rows away.
KEPT_OPTIONS = (*_READING_OPTIONS, "relation", "k", "q", "metric", "index", "budget")
_FORMS = {
    "two tables": "er_link('a', 'b')",
    "one table": "er_dedupe('t')",
    "a list of tables": "er_resolve(['a', 'b'])",
}

_opened: dict[tuple[str, str], Contents] = {}  # the last one, so that small batches in a row read it once


class SavedModel(NamedTuple):
    name: str
    facts: Facts

    @classmethod
    def named(cls, name: str) -> "SavedModel | None":
        facts = None if name in MATCHERS else find_facts(name)
        return None if facts is None else cls(name, facts)

    def options(self, given: Options) -> Options:
        """The call's, with the model's own for those that it leaves out."""
        own = {name: value for name, value in self.facts.options.items() if name in KEPT_OPTIONS}
        for name in _READING_OPTIONS:
            if getattr(given, name) not in (None, own.get(name)):
                raise ErduckError(
                    f"The model {self.name!r} was fitted with {'other' if name in own else 'no'} {name} :=. "
                    "Leave it out here, or pass it to er_fit."
                )
        if given.semantic:
            raise ErduckError(f"semantic := true cannot be added to the model {self.name!r}. Leave one of them out.")
        return replace(given, **{name: own[name] for name in own if getattr(given, name) == getattr(Options, name)})

    def require(self, form: str) -> None:
        schemas, stacking = self.facts.description[:2]
        own = [*_FORMS][2 if stacking else 2 - len(schemas)]
        if form != own:
            raise ErduckError(
                f"The model {self.name!r} was fitted on {own}, as for {_FORMS[own]}, and this call has {form}. "
                "Fit another with er_fit."
            )

    def schemas(self, tables: Sequence[Table]) -> list[Schema]:
        own = self.facts.description.schemas
        for schema, table in zip(own, tables, strict=True):
            require_columns(self.name, schema.sources(), table)
        return [schema.adapted(table) for schema, table in zip(own, tables, strict=True)]

    def stacking(self, tables: Sequence[Table]) -> Stacking:
        """Each table is read as the source at its place was, or else as the one with most columns that it has."""
        stacking = self.facts.description.stacking
        assert stacking

        def source(number: int, table: Table) -> Source:
            usual = stacking.sources[min(number, len(stacking.sources) - 1)]
            fitting = [own for own in stacking.sources if not lacking(own.sources(), table)]
            chosen = max(fitting, key=lambda own: (own is usual, len(own.sources())), default=usual)
            require_columns(self.name, chosen.sources(), table)
            return chosen.adapted(table, number)

        return stacking._replace(sources=[source(*numbered) for numbered in enumerate(tables)])

    def matcher(self, tables: Sequence[Table], options: Options) -> Matcher:
        stage("cleaning")
        (learned, lesson, _), task = self.trained(), self._task(self.schemas(tables), tables, options)
        matcher = FastMatcher.of_learned(task, options, learned)
        return matcher if lesson is None else TaughtMatcher(task, matcher, options, None, lesson)

    def labels(self) -> pa.Table | None:
        return self._contents().labels

    def trained(self) -> Trained:
        trained = self._contents().trained
        assert trained
        return trained

    def _contents(self) -> Contents:
        if (found := _opened.get(key := (self.facts.source, self.facts.learned + self.facts.features))) is None:
            stage("loading the model")
            found = read_contents(self.name, self.facts)
            found = found._replace(trained=found.trained or self._fitted_again(found))
            _opened.clear()
            _opened[key] = found
        return found

    def _fitted_again(self, contents: Contents) -> Trained:
        notify(
            f"fitting the model {self.name!r} again from its sample, as this erduck has other features; scores may "
            "move. To fit it on all rows and save that, call er_fit with overwrite := true"
        )
        description, options = self.facts.description, self.options(Options())
        options = in_stack(options, description.stacking) if description.stacking else options
        task = self._task(description.schemas, [Table(self.name, rows) for rows in contents.samples], options)
        base = FastMatcher.fit(task, options, keeps_fields=True)
        known = None if contents.labels is None else record_labels(task, in_sample(contents.labels))
        return trained_by(base, known and TaughtMatcher(task, base, options, known), known, description)

    def _task(self, schemas: Sequence[Schema], tables: Sequence[Table], options: Options) -> Task:
        task = read_task(*zip(schemas, tables, strict=True), by_hash=False, as_keys=bool(options.columns))
        ignored = [
            Ignored(side, name, "the model does not compare it")
            for side, schema, table in zip(SIDES, schemas, tables, strict=False)
            for compared in [{*schema._replace(rules=(), exact=()).sources()}]
            for name in table.columns.column_names
            if name not in compared
        ]
        task, fillers = replace(task, ignored=ignored), self.facts.description.fillers
        return under_rules([*tables], task, options, rule_readings(*schemas), fillers)


def trained_by(base: FastMatcher, taught: TaughtMatcher | None, known: Labels | None, job: Description) -> Trained:
    learned = Learned(base.stats, base.frozen(), job.relation, job.records, base.is_swapped)
    return Trained(learned, taught.lesson() if taught else None, level_correction(base.score, known))


def lacking(columns: Sequence[str], table: Table) -> list[str]:
    names = {name.lower() for name in table.with_others().columns.column_names}
    return [column for column in columns if column.lower() not in names]


def require_columns(model: str, columns: Sequence[str], table: Table) -> None:
    if missing := lacking(columns, table):
        raise ErduckError(
            f"The model {model!r} reads the column '{missing[0]}', which '{table.name}' lacks or this call leaves out. "
            f"Add it, even as NULL. In that table's place it reads: {', '.join(columns[:30])}."
        )
