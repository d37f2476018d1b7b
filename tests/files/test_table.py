import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from rig.files.table import write_table


@given(st.lists(st.tuples(st.floats(), st.floats()), max_size=4))
def test_numbers_are_read_back_exactly(tmp_path_factory, rows):
    path = tmp_path_factory.getbasetemp() / "numbers.csv"
    write_table(pd.DataFrame(rows, columns=["t", "=a,b"], dtype=float), path)
    found = pd.read_csv(path, dtype=str).astype(float)
    assert list(found) == ["t", "'=a,b"]
    assert np.array_equal(found, np.reshape(rows, (-1, 2)), equal_nan=True)
