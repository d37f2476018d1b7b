"""Finds a protocol by name or path, and refuses its misspellings before it runs."""

import ast
import inspect
import linecache
import sys
import traceback
from dataclasses import dataclass, field, replace
from hashlib import sha256
from pathlib import Path
from types import ModuleType
from typing import Any

from rig import plugins
from rig.engine.actor import Actor
from rig.engine.protocol import Protocol
from rig.engine.settings import declared
from rig.errors import BadInput, suggest
from rig.files.folder import read_text
from rig.files.validation import Block
from rig.files.yaml_file import read_yaml

MAX_BYTES = 1_000_000


@dataclass(frozen=True)
class Source:
    name: str
    entry: str  # a preset's name, or FILE.py:CLASS with an absolute path
    kind: type[Protocol]
    text: str
    layers: list[tuple[str, dict[str, Any]]] = field(default_factory=list)  # YAML's settings

    @property
    def sha256(self) -> str:
        return sha256(self.text.encode()).hexdigest()


class _ProtocolFile(Block):
    protocol: str
    settings: dict[str, Any] | None = None


def find_protocol(given: str | Path, beside: Path = Path(), place: str = "PROTOCOL") -> Source:
    """`given` is a preset's name, a .py file or a YAML file; paths start from `beside`."""
    path, _ = split_entry(str(given))
    if path.suffix.lower() in (".yaml", ".yml") and place == "PROTOCOL":
        file = read_yaml(path := beside / path, _ProtocolFile)
        source = find_protocol(file.protocol, path.parent, f"{path}, protocol")
        return replace(source, name=path.stem, layers=[(str(path), file.settings or {})])
    if path.suffix.lower() != ".py":
        kind = plugins.load("protocol", str(given), place)
        text = inspect.getsource(sys.modules[kind.__module__])
        return Source(str(given).lower(), str(given).lower(), kind, text)
    kind, text = load_class(beside / given, Protocol)
    _check_spelling(kind, text, beside / path)
    return Source(path.stem, f"{(beside / path).resolve()}:{kind.__name__}", kind, text)


def split_entry(entry: str) -> tuple[Path, str]:
    file, _, name = entry.rpartition(":")
    return (Path(file), name) if file.lower().endswith(".py") else (Path(entry), "")


def load_class(entry: str | Path, base: type) -> tuple[Any, str]:
    """Runs a user's file under a private name, and gives its class and its text."""
    path, name = split_entry(str(entry))
    text = read_text(path, MAX_BYTES).replace("\r\n", "\n")
    module = ModuleType(f"_rig_user_{sha256(text.encode()).hexdigest()[:12]}")
    module.__file__ = file = str(path.resolve())
    sys.modules[module.__name__] = module
    linecache.checkcache(file)
    try:
        exec(compile(text, file, "exec", dont_inherit=True), vars(module))
        own: list[Any] = [
            kind
            for kind in vars(module).values()
            if inspect.isclass(kind) and base in kind.__mro__ and kind.__module__ == module.__name__
        ]
        if base is Protocol:
            for kind in own:
                declared(kind)
    except Exception as error:
        lines = [f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == file]
        line = lines[-1] if lines else getattr(error, "lineno", None)
        place = f"{path}, line {line}" if line else str(path)
        raise BadInput(f"{place}: {type(error).__name__}: {error}") from None
    leaves = [kind for kind in own if not any(kind in other.__mro__[1:] for other in own)]
    found = [kind for kind in own if kind.__name__ == name] if name else leaves
    if not own:
        raise BadInput(f"{path}: has no class that is based on rig.{base.__name__}; add one")
    if len(found) != 1:
        choices = suggest(name, [kind.__name__ for kind in own])
        raise BadInput(f"{path}: name the class, as in {path}:CLASS; {choices}")
    return found[0], text


def _check_spelling(kind: type[Protocol], text: str, path: Path) -> None:
    if not inspect.iscoroutinefunction(kind.run) or kind.run is Protocol.run:
        raise BadInput(f"{path}, {kind.__name__}: needs an `async def run(self)`; add one")
    bases = [b for b in kind.__mro__ if b.__module__ == kind.__module__]
    own = [
        node
        for tree in ast.parse(text).body
        if isinstance(tree, ast.ClassDef) and tree.name in [base.__name__ for base in bases]
        for node in ast.walk(tree)
    ]
    devices, settings = declared(kind)
    known = {*dir(kind), *devices, *settings, *Actor.__annotations__, *Protocol.__annotations__}
    known |= {name for node in own if (name := _own(node)) and isinstance(node.ctx, ast.Store)}  # type: ignore[attr-defined]
    for base in set(kind.__mro__) - {*bases, *Protocol.__mro__}:  # a preset may set more
        known |= {
            n for f in vars(base).values() if inspect.isfunction(f) for n in f.__code__.co_names
        }
    for node in own:
        problem = None
        if (name := _own(node)) and name not in known and "setattr" not in text:
            problem = (
                f'no device or setting "{name}"; {suggest(name, sorted(known - {*dir(Actor)}))}'
            )
        elif isinstance(node, ast.Attribute) and (need := devices.get(_own(node.value) or "")):
            parts = [part for part in dir(need.kind("", None)) if part[0] != "_"]  # type: ignore[arg-type]
            if not need.many and node.attr not in parts:
                problem = f'a {need.kind.TYPE} has no "{node.attr}"; {suggest(node.attr, parts)}'
        elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Attribute):
            mend = "put `await` before it to wait, or () after it to act"
            problem = f"{ast.unparse(node)} does nothing by itself; {mend}"
        elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
            name = _own(node.value.func) or ""
            if name in ("wait", "wait_for") or inspect.iscoroutinefunction(getattr(kind, name, 0)):
                problem = f"self.{name}() does nothing by itself; put `await` before it"
        if problem:
            raise BadInput(f"{path}, line {node.lineno}: {problem}")  # type: ignore[attr-defined]


def _own(node: ast.AST) -> str | None:
    """NAME, if the node is `self.NAME`."""
    if isinstance(node, ast.Attribute) and getattr(node.value, "id", "") == "self":
        return node.attr
    return None
