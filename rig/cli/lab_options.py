"""What the commands that run a lab have in common."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Annotated, TypeVar

import typer

ExperimentFile = Annotated[Path, typer.Option("--experiment", help="The experiment file.")]
Operator = Annotated[str, typer.Option(metavar="NAME", help="Who you are, for the record.")]
Reason = Annotated[str, typer.Option(metavar="TEXT", help="Why, for the record.")]
EXPERIMENT = Path("experiment.yaml")
T = TypeVar("T")


def answer(question: str, given: str = "") -> str:
    """`given`, or else what is typed. With nobody there it is empty, which is never a yes."""
    try:
        return given or input(f"{question} ").strip()
    except EOFError:
        typer.echo()
        return ""


def agreed(question: str) -> bool:
    return answer(f"{question} [y/N]").lower() in ("y", "yes")


def signing(act: Callable[[str, str], T], reason: str, operator: str) -> T:
    """Asks why, and who, only once nothing else stands in the way of `act`."""
    from rig.lab.records import Unsigned

    try:
        return act(reason, operator)
    except Unsigned:
        return act(answer("Why?", reason), answer("Your name:", operator))


def show_table(names: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Plain text, with no empty column. Nothing is cut or wrapped, so it can be piped."""
    cells = [
        ["" if c is None else f"{c:g}" if type(c) is float else str(c) for c in r] for r in rows
    ]
    columns = [(name, *column) for name, *column in zip(names, *cells, strict=True) if any(column)]
    widths = [max(map(len, column)) for column in columns]
    for number, row in enumerate(zip(*columns, strict=True)):
        line = "  ".join(map(str.ljust, row, widths)).rstrip()
        typer.secho("".join(c if c.isprintable() else " " for c in line), bold=not number)


def warn(notes: Iterable[str]) -> None:
    for note in notes:
        typer.secho(note, err=True, fg="yellow")
