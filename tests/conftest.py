import os
import signal
from pathlib import Path

import pytest

import erduck

ROOT = Path(__file__).parent.parent


@pytest.fixture(scope="session", autouse=True)
def _own_home(tmp_path_factory):
    """No test may read or write the developer's library and models."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ERDUCK_HOME", str(tmp_path_factory.mktemp("erduck_home")))
        patch.setenv("PYTHONPATH", str(ROOT), prepend=os.pathsep)
        yield


@pytest.fixture
def con():
    with erduck.connect() as connection:
        yield connection


@pytest.fixture(scope="session", autouse=True)
def _ctrl_c_interrupts():
    """A background job starts with SIGINT ignored, and its children would inherit that."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)
