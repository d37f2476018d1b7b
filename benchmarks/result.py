"""What a benchmark returns, and how it is printed."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Result:
    name: str
    ours: str  # the figure, with its unit
    peer: str  # the baseline's name and figure from the same run, or ""
    target: str
    met: bool


def show(results: list[Result]) -> None:
    """Prints rows of the Markdown table in docs/speed.md."""
    for result in results:
        verdict = ("met" if result.met else "**missed**") if result.target else ""
        print(f"| {result.name} | {result.ours} | {result.peer} | {result.target} | {verdict} |")
