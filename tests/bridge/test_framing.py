"""Both ends of the channel between the extension and the worker, under damaged messages."""

import random
import struct
import sys

import duckdb
import pyarrow as pa
from hypothesis import given, settings
from hypothesis import strategies as st

from erduck.errors import ErduckError
from erduck.shell import framing
from erduck.shell.startup import EXTENSION

VALUES = {5: st.integers(-(2**63), 2**63 - 1), 11: st.floats(allow_nan=False), 17: st.text(max_size=20)}
EXTREMES = [0, 1, 5, 17, 63, 64, 65, 2**31, 2**32, 2**61, 2**63 - 1, 2**63, 2**64 - 8, 2**64 - 1]


@st.composite
def columns(draw):
    rows = draw(st.integers(1, 70))
    types = draw(st.lists(st.sampled_from(sorted(VALUES)), min_size=1, max_size=3))
    lists = [draw(st.lists(st.none() | VALUES[kind], min_size=rows + 1, max_size=rows + 1)) for kind in types]
    return [(kind, pa.array(values, framing.TYPES[kind])[1:]) for kind, values in zip(types, lists, strict=True)]


def request_of(typed):
    head = struct.pack("=5Q", 1, 1, 17, len(typed[0][1]), len(typed))
    return head + b"".join(framing.answer(column, kind)[16:] for kind, column in typed)


def damaged(message, chance):
    at = chance.randrange(len(message) // 8) * 8
    extreme = struct.pack("=Q", chance.choice(EXTREMES))
    return chance.choice(
        [
            message[:at],
            *(message[:at] + word + message[at + 8 :] for word in (extreme, chance.randbytes(8), b"", 2 * extreme)),
        ]
    )


@settings(max_examples=100, derandomize=True, deadline=None)
@given(columns(), st.integers())
def test_the_worker_reads_a_request_or_refuses_it(typed, seed):
    request, chance = request_of(typed), random.Random(seed)
    assert framing.read_request(request).columns == [column for _, column in typed]
    for _ in range(50):
        try:
            read = framing.read_request(damaged(request, chance))
        except ErduckError:
            continue
        assert len({len(column.to_pylist()) for column in read.columns}) <= 1


def test_the_extension_survives_any_reply(tmp_path, monkeypatch):
    """A stand-in worker sends the next prepared reply, whatever the request. The last one is sound."""
    chance, sound = random.Random(0), framing.answer(pa.array(["short", None, "longer than twelve"]), 17)[8:]
    bodies = [damaged(sound, chance) or bytes(8) for _ in range(500)]
    replies = [struct.pack("=Q", len(body) // 8) + body for body in bodies]
    replies += [struct.pack("=Q", count) for count in (0, 2**32, 2**61, 2**64 - 1)] + [framing.fault("12345678")]
    for number, reply in enumerate([*replies, struct.pack("=Q", len(sound) // 8) + sound]):
        (tmp_path / f"{number:04}.reply").write_bytes(reply)
    worker = tmp_path / "worker"
    worker.write_text(f'#!/bin/sh\nexec "{sys.executable}" stand_in.py')
    (tmp_path / "stand_in.py").write_text("""import pathlib, sys
for reply in sorted(pathlib.Path().glob("*.reply")):
    sys.stdin.buffer.read(8 * int.from_bytes(sys.stdin.buffer.read(8), sys.byteorder))
    sys.stdout.buffer.write(reply.rename("sent").read_bytes())
    sys.stdout.flush()
""")
    worker.chmod(0o755)
    monkeypatch.setenv("ERDUCK_PYTHON", str(worker))
    monkeypatch.chdir(tmp_path)
    with duckdb.connect(config={"allow_unsigned_extensions": True}) as con:
        con.load_extension(str(EXTENSION))
        errors = []
        for _ in replies:
            try:
                assert con.execute("SELECT count(*), max(strlen(__er_text(range))) FROM range(3)").fetchall()[0][0] == 3
            except duckdb.InvalidInputException as error:
                errors.append(str(error))
        assert sum("cannot read" in error for error in errors) > 200
        assert ["worker stopped" in error for error in errors[-5:]] == [True] * 4 + [False]
        assert errors[-1].endswith("12345678")
        assert con.execute("SELECT __er_text(range) FROM range(3)").fetchall() == [
            ("short",),
            (None,),
            ("longer than twelve",),
        ]
