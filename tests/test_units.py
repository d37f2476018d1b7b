import pytest
from hypothesis import given
from hypothesis import strategies as st

from rig import Duration, Volume


@pytest.mark.parametrize(
    ("kind", "text", "value"),
    [
        (Duration, "50ms", 0.05),
        (Duration, "1,5 MIN", 90),
        (Volume, "20 µL", 0.02),
        (Volume, ".3 ml", 0.3),
    ],
)
def test_a_quantity_is_read_as_people_type_it(kind, text, value):
    assert kind(text) == value


@pytest.mark.parametrize("text", ["50", "5 m", "1,000 ms", "-1 s", "nan s", "1e99 s", "5 mL"])
def test_a_doubtful_duration_is_refused(text):
    with pytest.raises(ValueError, match=text):
        Duration(text)


@given(st.integers(0, 10**11))
def test_a_duration_is_written_to_the_microsecond(microseconds):
    assert round(Duration(str(Duration(microseconds / 1e6))) * 1e6) == microseconds
