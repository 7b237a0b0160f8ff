"""The integer operations, against Python's own integers and real numbers."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from enose_export.arithmetic import ONE, SMALL, WIDE, Curve, multiply, sum_of_squares
from enose_export.fixed_frontend import LOG_TABLE, OCTAVE, Baseline, FixedFrontEnd, Transform


@given(st.integers(-SMALL, SMALL), st.integers(0, ONE))
def test_multiply_is_the_whole_product_rounded_down(value, multiplier):
    assert multiply(np.array(value), np.array(multiplier)) == value * multiplier // ONE


def test_squares_saturate():
    assert sum_of_squares(np.array([[3, -5], [65534, -65534]]), 1).tolist() == [4 + 12, WIDE]


def test_a_curve_joins_its_values_and_is_flat_outside():
    curve = Curve(start=-4, shift=2, values=np.array([100, 20, 30]))
    x = np.array([-WIDE, -4, -3, 0, 1, 4, WIDE])
    assert curve.apply(x).tolist() == [100, 100, 80, 20, 22, 30, 30]


def transform(knee, centre=0):
    origin = round(OCTAVE * np.log2(knee)) if knee > 0 else centre
    return Transform(np.array([knee]), np.array([origin]), LOG_TABLE)


@given(st.integers(-WIDE, WIDE), st.integers(1, WIDE))
def test_the_signed_logarithm_is_good_to_five_places(reading, knee):
    level = transform(knee).apply(np.array([reading])) * np.log(2) / OCTAVE
    assert abs(level - np.sign(reading) * np.log1p(abs(reading) / knee)) < 1e-5


def test_a_response_is_a_mean_rounded_down_less_the_baseline():
    linear = FixedFrontEnd(
        (2, 5), transform(0), None, Baseline(np.ones(1, bool), np.array([[-5], [5]]))
    )
    levels = linear.levels(np.array([[3, 4, -1, -1, 0], [6, 7, 9, 9, 9]])[..., None])
    assert linear.responses(levels).tolist() == [[-1 - 3], [9 - 6]]
    assert linear.drifted(levels).tolist() == [-1, 0]


def test_a_linear_channel_is_centred_shifted_and_saturated():
    readings = np.array([[10_000_003], [9_999_990], [0], [SMALL]])
    levels = transform(-10, centre=10_000_000).apply(readings)
    assert levels.ravel().tolist() == [3 * 1024, -10 * 1024, -WIDE + 1023, WIDE - 1023]


def test_the_range_covers_the_baseline_and_comes_last():
    baseline = Baseline(np.ones(1, bool), np.array([[-5], [5]]))
    frontend = FixedFrontEnd((2, 4), transform(0), transform(4), baseline)
    levels = frontend.levels(np.array([[[20], [0], [9], [-8]]]))
    assert levels.ravel().tolist() == [10, 0, 28]
    assert frontend.responses(levels).tolist() == [[-10, 3 * OCTAVE]]  # log2(1 + 28 / 4) is 3
