"""A real-time operant rig controller. Each name below is imported when it is first used."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

_HOMES = {
    "BadInput": "rig.errors",
    "Fault": "rig.errors",
    "Duration": "rig.units",
    "Volume": "rig.units",
    "Protocol": "rig.engine.protocol",
    "Animal": "rig.engine.animal",
    **dict.fromkeys(("Count", "Probability", "Side"), "rig.engine.settings"),
    **dict.fromkeys(
        ("Beam", "Fan", "Feeder", "Lever", "Light", "Poke", "Tone", "TtlIn", "TtlOut", "Valve"),
        "rig.engine.devices",
    ),
    "load": "rig.record.session",
    "export": "rig.record.exporters.batch",
    "photometry": "rig.analysis.photometry.analysis",
    "track": "rig.analysis.tracking",
    "import_files": "rig.record.importers.batch",
    "check": "rig.hardware.checks",
    "loopback": "rig.hardware.loopback",
    "simulate": "rig.live.simulation",
    "replay": "rig.live.replay",
    "fit": "rig.analysis.fitting",
    "compare": "rig.analysis.comparison",
    "sweep": "rig.analysis.sweep",
    "recover": "rig.analysis.recovery",
    "run": "rig.live.sessions",
    "resume": "rig.live.sessions",
    "stop": "rig.live.sessions",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'rig' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
