import pyarrow as pa
import pytest

from erduck.arrays import text_buffers, to_numpy


@pytest.mark.parametrize("kind", [pa.string(), pa.large_string()])
def test_a_slice_gives_its_own_texts(kind):
    data, starts = text_buffers(pa.array([f"text {number}" for number in range(30)], kind)[11:13])
    assert [data[starts[at] : starts[at + 1]].tobytes() for at in range(len(starts) - 1)] == [b"text 11", b"text 12"]


@pytest.mark.parametrize("kind", ["int8", "uint8", "int32", "uint64", "float32", "float64"])
def test_numbers_keep_their_type(kind):
    numbers = to_numpy(pa.array([1, 2, 3], kind)[1:])
    assert (numbers.dtype, numbers.tolist()) == (kind, [2, 3])
