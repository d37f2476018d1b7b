import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from rig.errors import BadInput
from rig.files.table import read_table, write_table


@given(st.lists(st.tuples(st.floats(), st.floats()), max_size=4))
def test_numbers_are_read_back_exactly(tmp_path_factory, rows):
    path = tmp_path_factory.getbasetemp() / "numbers.csv"
    write_table(pd.DataFrame(rows, columns=["t", "=a,b"], dtype=float), path)
    found = pd.read_csv(path, dtype=str).astype(float)
    assert list(found) == ["t", "'=a,b"]
    assert np.array_equal(found, np.reshape(rows, (-1, 2)), equal_nan=True)


def test_a_damaged_workbook_is_named(tmp_path):
    pd.DataFrame({"choice": ["left"]}).to_excel(path := tmp_path / "m1.xlsx", index=False)
    whole, refused = path.read_bytes(), 0
    for at in range(0, len(whole), 97):
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 255]) + whole[at + 1 :])
        try:
            assert read_table(path, [["choice"]]).frame.choice.tolist() == ["left"]
        except BadInput as refusal:
            refused += "m1.xlsx: not a readable workbook" in str(refusal)
    assert refused > 20
