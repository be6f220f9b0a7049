"""Finds columns that are used interchangeably, as when a number is one row's phone and another's mobile."""

import re

import numpy as np
import pyarrow as pa

from erduck.arrays import encode
from erduck.profiles.alignment import Group
from erduck.profiles.columns import Column
from erduck.profiles.patterns import Sample

# Values alone cannot decide: payer and payee, or employee and manager, also share them.
PHONE_NAME = re.compile(r"phon|fon|mobil|movil|handy|landline|(?<![a-z])(tel|cell)")
_CONTACT_NAMES = [PHONE_NAME, re.compile(r"mail(?!ing)")]


def pool_contacts(groups: list[Group]) -> list[Group]:
    """The groups, with interchangeable ones made one."""
    for name in _CONTACT_NAMES:
        named = [all(_holds_contacts(column, name) for column in group.a + group.b) for group in groups]
        candidates = [group for group, fits in zip(groups, named, strict=True) if fits]
        candidates.sort(key=lambda group: (group.a + group.b)[0].name.lower())
        crossing = _crossing(candidates) if len(candidates) > 1 else []
        if len(crossing) > 1:
            pooled = Group(*([column for group in crossing for column in group[side]] for side in (0, 1)))
            groups = [group for group in groups if not any(group is member for member in crossing)] + [pooled]
    return groups


def _holds_contacts(column: Column, name: re.Pattern[str]) -> bool:
    return bool(name.search(column.name.lower())) and Sample(column.values).share(r"\d{6}|@") > 0.5


def _crossing(groups: list[Group]) -> list[Group]:
    """The groups whose values often recur in another of the groups, compared with how often they recur at all."""
    columns = [(number, column) for number, group in enumerate(groups) for column in group.a + group.b]
    common, distinct = encode(pa.concat_arrays([column.values for _, column in columns]))
    counts = np.zeros((len(groups), len(distinct)), np.int32)
    for number, column in columns:
        own, common = np.split(common, [len(column.values)])
        counts[number, own] += column.counts()
    total = counts.sum(axis=0)
    crossed = ((counts > 0) & (counts < total)).sum(axis=1)
    repeated = ((counts > 0) & (total > 1)).sum(axis=1)
    return [group for group, keep in zip(groups, crossed > 0.1 * repeated, strict=True) if keep]
