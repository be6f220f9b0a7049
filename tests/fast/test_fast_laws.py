"""A column that says nothing about the entities, or a true one, costs next to no accuracy."""

import hashlib
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
from test_fast_fitting import labelled, resolve

from erduck.tables import Table


def hashed(entity):
    return hashlib.sha1(str(entity).encode()).hexdigest()


COLUMNS = {
    "a note": lambda place, _: f"{['Opened', 'Audited'][place % 2]} for audit {place // 16}",
    "a row key": lambda place, _: f"a0X5e00{np.base_repr(place + 5000, 36)}",
    "a load time": lambda place, _: str(np.datetime64("2023-05-01T08:00") + 11 * place),
    "a true key in some rows": lambda place, entity: None if place % 3 else hashed(entity)[:8],
    "a true category": lambda _, entity: f"segment {hashed(entity)[0]}",
}


@pytest.mark.parametrize("within", [False, True])
@pytest.mark.parametrize("domain", ["people", "companies", "products", "films"])
@pytest.mark.parametrize("column", COLUMNS)
def test_an_added_column_costs_next_to_nothing(column, domain, within):
    truth = labelled(domain, 400, 11, within)
    entities = truth.entities()
    values = pa.array(map(COLUMNS[column], np.random.default_rng(0).permutation(len(entities)), entities))
    a = Table("a", truth.a.columns.append_column("added", values[: len(truth.a)]))
    b = truth.b and Table("b", truth.b.columns.append_column("added", values[len(truth.a) :]))
    assert resolve(truth)[1] - resolve(replace(truth, a=a, b=b))[1] <= 5
