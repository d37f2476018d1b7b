"""Finds drivers, protocols and animals by name, ours and other packages' alike."""

from functools import cache
from importlib.metadata import entry_points
from typing import Any, Literal

from rig.errors import BadInput, suggest

Group = Literal["driver", "protocol", "animal"]

_installed = cache(entry_points)  # a scan reads every installed package's metadata


def names(group: Group) -> list[str]:
    return sorted(_installed().select(group=f"rig.{group}s").names)


def load(group: Group, name: str, place: str) -> Any:
    for entry in _installed().select(group=f"rig.{group}s", name=name.lower()):
        return entry.load()
    raise BadInput(f'{place}: unknown {group} "{name}"; {suggest(name, names(group))}')
