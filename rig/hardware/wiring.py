"""A box's devices as the rig file gives them, and what the engine needs to know of them."""

from collections.abc import Iterable
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, model_validator

from rig.engine import box
from rig.errors import BadInput, suggest
from rig.files.validation import Block, validate
from rig.hardware.calibration import Calibration
from rig.units import Duration, Flow, Frequency, Voltage, Volume, microseconds

_REWARD = {"pulse": None, "volume": None, "max_open": "5 s", "rest": "100 ms"}
_SENSOR = {"sensor": None, "retries": 2, "drop_within": "1 s"}

# Each type's required keys, then its other keys with their defaults.
TYPES: dict[str, tuple[tuple[str, ...], dict[str, Any]]] = {
    "lever": (("input",), {"extend": None}),
    "poke": (("input",), {"light": None}),
    "beam": (("input",), {}),
    "ttl_in": (("input",), {}),
    "analog": (("input",), {"rate": "1 kHz"}),
    "light": (("output",), {}),
    "tone": (("output",), {}),
    "fan": (("output",), {}),
    "ttl_out": (("output",), {"mirror": None, "pulse": None}),
    "sync": (("output",), {"pulse": "50 ms", "interval": "5 s"}),
    "feeder": (("output", "pulse"), _REWARD | _SENSOR),
    "valve": (("output",), _REWARD | {"flow": None, "calibration": None}),
}
INPUT_KEYS, OUTPUT_KEYS = ("input", "sensor"), ("output", "extend", "light")


class Wire(Block):
    line: str  # BOARD/ADDRESS
    active: Annotated[Literal["high", "low"], BeforeValidator(lambda v: str(v).lower())] = "high"
    debounce: Duration | None = None
    pull_up: bool | None = None
    threshold: Voltage | None = None
    hysteresis: Voltage | None = None

    @model_validator(mode="before")
    @classmethod
    def _short_form(cls, given: Any) -> Any:
        return {"line": given} if isinstance(given, str) else given

    @property
    def board(self) -> str:
        return self.line.partition("/")[0]


class Device(Block):
    type: str
    input: Wire | None = None
    sensor: Wire | None = None
    output: Wire | None = None
    extend: Wire | None = None
    light: Wire | None = None
    pulse: Duration | None = None
    volume: Volume | None = None
    flow: Flow | None = None
    calibration: Calibration | None = None
    max_open: Duration | None = None
    rest: Duration | None = None
    retries: Annotated[int, Field(ge=0, le=10)] | None = None
    drop_within: Duration | None = None
    mirror: str | None = None
    interval: Duration | None = None
    rate: Frequency | None = None

    def wires(self, name: str) -> dict[str, tuple[str, Wire]]:
        """Each wire, with its key, under the name that the log gives it."""
        return {
            name if key in ("input", "output") else f"{name}.{key}": (key, wire)
            for key in INPUT_KEYS + OUTPUT_KEYS
            if (wire := getattr(self, key))
        }


class Limits(Block):
    rewards_per_minute: Annotated[int, Field(ge=1)] = 30
    pellets: Annotated[int, Field(ge=1)] = 500
    volume: Volume = Volume("60 mL")
    max_gap: Duration = Duration("60 s")
    stuck: Duration = Duration("2 min")
    inactive: Duration = Duration("15 min")
    chatter: Frequency = Frequency("50 Hz")


def parse_device(given: Any, source: str, *within: str) -> Device:
    place = f"{source}, {'.'.join(within)}"
    if not isinstance(given, dict) or not given.get("type"):
        raise BadInput(f"{place}: needs a type and a line, such as {{type: beam, input: uno/2}}")
    kind = str(given["type"]).lower()
    if kind not in TYPES:
        raise BadInput(f'{place}.type: unknown type "{kind}"; {suggest(kind, TYPES)}')
    required, defaults = TYPES[kind]
    for key in [key for key in given if key not in ("type", *required, *defaults)]:
        mend = suggest(key, dict.fromkeys((*required, *defaults)))
        raise BadInput(f"{place}.{key}: a {kind} has no such key; {mend}")
    given = {key: value for key, value in given.items() if value is not None}
    for key in [key for key in required if key not in given]:
        example = "50 ms" if key == "pulse" else "uno/2"
        raise BadInput(f'{place}.{key}: missing; add it, such as "{key}: {example}"')
    device = validate(Device, defaults | given | {"type": kind}, source, *within)
    for key in ("pulse", "flow", "volume", "max_open", "rest", "interval", "rate", "drop_within"):
        if getattr(device, key) == 0:
            raise BadInput(f"{place}.{key}: must be above zero")
    if device.pulse and device.max_open and device.pulse > device.max_open:
        raise BadInput(f"{place}.pulse: over `max_open` ({device.max_open}); shorten or raise it")
    if device.interval and device.pulse and device.pulse >= device.interval / 10:
        raise BadInput(f"{place}.pulse: must be under a tenth of `interval`; shorten it")
    return device


def renamed(devices: dict[str, Device], roles: dict[str, str]) -> dict[str, Device]:
    """The devices under the protocol's names for them."""
    role_of = {name: role for role, name in roles.items()}
    return {role_of.get(name, name): device for name, device in devices.items()}


def engine_box(
    wiring: dict[str, Device],
    limits: Limits,
    roles: dict[str, str],
    board_reflexes: Iterable[Iterable[str]] = (),
) -> box.Box:
    """`board_reflexes` lists the lines of each board that runs reflexes."""
    devices, role_of = renamed(wiring, roles), {name: role for role, name in roles.items()}
    keys = {n: (key, d) for name, d in devices.items() for n, (key, _) in d.wires(name).items()}
    inputs = tuple(n for n, (key, d) in keys.items() if key in INPUT_KEYS and d.type != "analog")
    mirrors: dict[str, list[tuple[str, int | None]]] = {}
    for name, device in devices.items():
        if device.mirror:
            source, dot, part = device.mirror.partition(".")
            copies = mirrors.setdefault(role_of.get(source, source) + dot + part, [])
            copies.append((name, _us(device.pulse) or None))
    return box.Box(
        types={name: device.type for name, device in devices.items()},
        inputs=inputs,
        safe_levels={n: d.type == "fan" for n, (key, d) in keys.items() if key in OUTPUT_KEYS},
        dispensers={name: _dispenser(d) for name, d in devices.items() if d.max_open},
        limits=box.Limits(
            limits.rewards_per_minute,
            limits.pellets,
            limits.volume,
            _us(limits.max_gap),
            _us(limits.stuck),
            _us(limits.inactive),
            round(limits.chatter),
        ),
        mirrors=mirrors,
        syncs={n: (_us(d.pulse), _us(d.interval)) for n, d in devices.items() if d.interval},
        board_reflexes=frozenset((a, b) for lines in board_reflexes for a in lines for b in lines),
    )


def _dispenser(device: Device) -> box.Dispenser:
    calibration = device.calibration
    return box.Dispenser(
        max_open=_us(device.max_open),
        rest=_us(device.rest),
        pellets=device.type == "feeder",
        pulse=_us(device.pulse) or None,
        flow=calibration.flow if calibration else device.flow,
        dead_time=_us(calibration.dead_seconds) if calibration else 0,
        volume=device.volume,
        volumes=calibration.volumes if calibration else (0.0, float("inf")),
        drop_within=_us(device.drop_within) if device.sensor else None,
        retries=device.retries or 0,
    )


def _us(seconds: float | None) -> int:
    return microseconds(seconds or 0)
