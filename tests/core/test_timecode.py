from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st
from opentimelineio import opentime

from gpu_pipeline.core.timecode import Timecode, is_ntsc, rate_name

FILM, NTSC, NTSC_DOUBLE = (Fraction(n, 1001) for n in (24000, 30000, 60000))
CLOCKS = [(rate, False) for rate in (FILM, Fraction(25), NTSC, Fraction(50), NTSC_DOUBLE)]
CLOCKS += [(NTSC, True), (NTSC_DOUBLE, True)]


@pytest.mark.parametrize(("rate", "drop_frame"), CLOCKS)
def test_labels_are_those_of_counting_one_by_one(rate, drop_frame):
    base, separator = round(rate), ";" if drop_frame else ":"
    labels = [
        f"00:{minute:02}:{second:02}{separator}{frame:02}"
        for minute in range(12)
        for second in range(60)
        for frame in range(base)
        if not (drop_frame and minute % 10 and second == 0 and frame < base // 15)
    ]
    assert [str(Timecode(n, rate, drop_frame)) for n in range(len(labels))] == labels


@pytest.mark.parametrize(("rate", "drop_frame"), CLOCKS)
@given(frame=st.integers(0, 2_000_000))
def test_labels_read_back_here_and_in_opentimelineio(rate, drop_frame, frame):
    timecode = Timecode(frame, rate, drop_frame)
    assert Timecode.parse(str(timecode), rate) == timecode
    assert opentime.from_timecode(str(timecode), float(rate)).value == frame


def test_the_label_wraps_at_midnight_and_the_count_runs_on():
    start = Timecode.parse("23:59:57;00", NTSC)
    assert (str(start + 89), (start + 89).day) == ("23:59:59;29", 0)
    assert (str(start + 90), (start + 90).day) == ("00:00:00;00", 1)
    assert (start + 90).frame == 2_589_408


@pytest.mark.parametrize(
    ("label", "rate"),
    [
        ("00:01:00;01", NTSC),
        ("00:01:00;03", NTSC_DOUBLE),
        ("00:00:00;00", FILM),
        ("00:00:00;00", Fraction(50)),
        ("00:00:00:25", Fraction(25)),
        ("00:60:00:00", Fraction(25)),
        ("24:00:00:00", Fraction(25)),
        ("noon", Fraction(25)),
    ],
)
def test_labels_that_do_not_exist_are_refused(label, rate):
    with pytest.raises(ValueError, match=rate_name(rate)):
        Timecode.parse(label, rate)


def test_a_rate_rounded_by_its_header_is_still_ntsc():
    assert (
        is_ntsc(Fraction(2997, 100)) and is_ntsc(Fraction(2997, 125)) and not is_ntsc(Fraction(30))
    )
