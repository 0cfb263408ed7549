from numbers import Integral, Real

import pytest

from asconlink_common.extras import as_written
from asconlink_node.sampling.publishing import reading_from


class Float64(float):
    """These three behave as NumPy's scalars do."""

    def __repr__(self):
        return f"np.float64({self})"

    __str__ = float.__repr__


@Real.register
class Float32:
    def __float__(self):
        return 0.3100000023841858

    def __str__(self):
        return "0.31"


@Integral.register
class Int64:
    def __int__(self):
        return 2**60 + 1


@pytest.mark.parametrize(
    ("value", "digits"),
    [(Float64(0.1), "0.1"), (Float32(), "0.31"), (Int64(), str(2**60 + 1)), (as_written("0.310"), "0.310")],
    ids=["float64", "float32", "int64", "written"],
)
def test_an_extra_has_the_digits_that_its_number_prints_with(value, digits):
    assert repr(reading_from({"kind": "weather", "extra": {"n": value}}, "python").extra["n"]) == digits
