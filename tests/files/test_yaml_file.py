import pytest

from rig import BadInput
from rig.files.yaml_file import load_yaml, parse_yaml

BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1}, ' * 9}]\n" for n in range(1, 12))


def test_identifiers_stay_text():
    assert parse_yaml("a: 007\nb: no\nc: 1:30\nd:", "f") == {
        "a": "007",
        "b": "no",
        "c": "1:30",
        "d": None,
    }


def test_a_block_can_be_reused_and_amended():
    assert parse_yaml("a: &a {x: 1, y: 2}\nb: {<<: *a, y: 3}", "f")["b"] == {"x": "1", "y": "3"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: 1\na: 2", 'f, line 2: "a" is given twice'),
        ("a:\n\tb: 1", "f, line 2: .*no tabs"),
        ("[" * 5000, "nested over 20 deep"),
        ("a: &a [*a]", "with its aliases"),
        (BOMB, "with its aliases"),
    ],
    ids=range(5),
)
def test_what_cannot_be_read_is_refused_with_its_line(text, message):
    with pytest.raises(BadInput, match=message):
        parse_yaml(text, "f")


def test_a_huge_file_is_refused_unread(tmp_path):
    (tmp_path / "rig.yaml").write_bytes(b"#" * 1_000_001)
    with pytest.raises(BadInput, match="over the limit of 1 MB"):
        load_yaml(tmp_path / "rig.yaml")
