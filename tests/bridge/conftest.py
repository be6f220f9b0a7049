import threading
import time
from types import SimpleNamespace

import numpy as np
import pytest

from erduck import pipeline, runtime
from erduck.bridge.connection import register
from erduck.pairs import Scored

PEOPLE = """
CREATE TABLE x AS FROM (VALUES (3, 'Margaret Ellison', 'Leeds'), (1, 'Tomasz Wieczorek', 'Bristol'),
                               (2, 'Priya Raman', 'Cardiff')) t(id, name, city);
CREATE TABLE y AS FROM (VALUES ('p', 'TOMASZ WIECZOREK', 'Bristol'), ('q', 'Daniel Achterberg', 'Norwich'),
                               ('r', 'Margret Ellison', 'Leeds')) t(id, name, city);
"""


@pytest.fixture
def con(con):
    """Two small tables, whose links are (1, 'p') and (3, 'r')."""
    return con.execute(PEOPLE)


@pytest.fixture
def jobs(con):
    return register(con).dispatcher.jobs


@pytest.fixture
def engine(monkeypatch):
    """Stands in for er_link's engine, to show what reaches it. It works for `seconds`, then links row n to row n."""
    seen = SimpleNamespace(calls=0, seconds=0, started=threading.Event())

    def link(a, b, options, labels):
        seen.a, seen.b, seen.options, seen.labels, seen.run = a, b, options, labels, runtime.current()
        seen.calls += 1
        seen.started.set()
        runtime.stage("pondering")
        began = time.monotonic()
        while (spent := time.monotonic() - began) < seen.seconds:
            runtime.checkpoint(spent / seen.seconds)
            time.sleep(0.01)
        rows = np.arange(min(len(a), len(b)), dtype=np.int32)
        return Scored(rows, rows, np.ones(len(rows), np.float32))

    monkeypatch.setattr(pipeline, "link", link)
    return seen
