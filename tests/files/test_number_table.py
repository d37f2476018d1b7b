import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rig.errors import BadInput
from rig.files.number_table import read_numbers


def read(folder, text):
    (folder / "numbers.csv").write_text(text, encoding="utf-8", newline="")
    return read_numbers(folder / "numbers.csv")


@given(
    st.lists(st.tuples(*[st.floats(-1e6, 1e6)] * 3), min_size=3, max_size=8),
    st.sampled_from([",.", ";.", ";,", "\t.", "\t,", " ."]),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from([[], [["time", "465", "405"]], [["Rat 7"], [], ["time", "a", "b"]]]),
)
def test_numbers_read_back_under_any_header_and_separator(
    tmp_path_factory, rows, signs, ending, header
):
    separator, decimal = signs
    cells = [[f"{value:.3f}".replace(".", decimal) for value in row] for row in rows]
    text = "".join(separator.join(row) + ending for row in header + cells)
    table = read(tmp_path_factory.mktemp("table"), text)
    assert np.allclose(
        np.transpose([table.numbers(column) for column in range(3)]), rows, atol=1e-3
    )
    assert table.header[-1:] == header[-1:]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("t;a;b\n0,0;x;1,5\n0,1;2,5;1,5\n0,2;2,5;1,5\n", 'line 2, column 2: "x"'),
        ("t;a;b\n0,0;2,5;1,5\n0,1;2,5;1,5\n0,2;1.002,5;1,5\n", "line 4, column 2"),
        ("t,a,b\n0.0,2.5,1.25\n0.1,2.5,1.25\n0.2,2.5,1.", "cut short"),
        ("t,a,b\n", "no columns of numbers"),
    ],
)
def test_what_is_not_a_number_is_named(tmp_path, text, cause):
    with pytest.raises(BadInput, match=cause):
        read(tmp_path, text).numbers(1)
