"""Recordings as they are stored: a session's own analog inputs, pyPhotometry's .ppd, and CSV."""

import re
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import orjson

from rig.errors import BadInput, suggest
from rig.files.folder import read_bytes
from rig.files.number_table import read_numbers
from rig.files.table import column_key
from rig.record.periods import high_periods, on_periods
from rig.record.session import Session

Samples = tuple[np.ndarray, np.ndarray]  # seconds, and values
MAX_PPD_BYTES = 2_000_000_000


@dataclass(frozen=True)
class Recording:
    source: str
    channels: dict[str, Samples]
    ttls: dict[str, np.ndarray]  # rows of onset and offset
    warnings: list[str] = field(default_factory=list)
    subject: str = ""

    def pick(self, name: str, option: str) -> str:
        """A channel or TTL by the user's spelling of its name, or by its column's number."""
        known = list(dict.fromkeys([*self.channels, *self.ttls]))
        for key in (name, column_key(name), f"column_{name}"):
            if key in known:
                return key
        raise BadInput(f'{self.source}: {option} "{name}" is not in it; {suggest(name, known)}')


def own_recording(session: Session) -> Recording:
    channels = {
        name: (samples["t"].to_numpy(), samples["volts"].to_numpy())
        for name, samples in session.analog.items()
        if len(samples) > 1
    }
    if not channels:
        raise BadInput(f"{session.path}: has no analog signal; name a .ppd or CSV recording too")
    return Recording(str(session.path), channels, on_periods(session) | _ttls(channels))


def read_ppd(path: Path) -> Recording:
    """A JSON header after its two-byte length; then words of 15 analog bits and a digital one."""
    data = read_bytes(path, MAX_PPD_BYTES)
    start = 2 + int.from_bytes(data[:2], "little")
    try:
        header = orjson.loads(data[2:start])
        mode, rate = header["mode"], float(header["sampling_rate"])
        volts = float(np.ravel(header["volts_per_division"])[0])
        version = tuple(map(int, re.findall(r"\d+", str(header.get("version", 0)))))
        count = int(header.get("n_analog_signals", header.get("n_analog_channels", 2)))
        digital = min(count, int(header.get("n_digital_signals", 2)))
        # From 1.1, a pulsed mode stores the LED-on and the dark reading of each signal.
        each = 2 if version >= (1, 1) and "pulsed" in mode else 1
        frames, spare = divmod(len(data) - start, 2 * each * count)
        words = np.frombuffer(data, "<u2", frames * each * count, start).reshape(-1, count, each)
        t = np.arange(frames) * (1 / rate)
    except (ArithmeticError, LookupError, TypeError, ValueError):
        raise BadInput(f"{path}: no whole pyPhotometry header; copy the file again") from None
    channels, ttls = {}, {}
    for n in range(count):
        levels = (words[:, n] >> 1) * volts
        channels[f"analog_{n + 1}"] = t, levels[:, 0] - levels[:, 1] if each == 2 else levels[:, 0]
    for n in range(digital if frames else 0):
        ttls[f"digital_{n + 1}"] = high_periods(t, (words[:, n, 0] & 1).astype(bool))
    warnings = [f"{path.name} stops inside a sample, so it may be cut short."] if spare else []
    if re.match("2 colour|2EX_2EM|3EX", mode):
        warnings.append(
            f'In the mode "{mode}" the second channel is another colour, not an isosbestic '
            "control. It serves only if its fluorophore does not respond."
        )
    return Recording(str(path), channels, ttls, warnings, str(header.get("subject_ID", "")))


def read_csv(path: Path, time: str | None, tick: float | None, rate: float | None) -> Recording:
    table = read_numbers(path)
    timed = [row for row in table.header if any("time" in cell.lower() for cell in row)]
    labels = [column_key(label) for label in (timed or table.header or [[]])[-1]]
    names = {
        column: labels[column]
        if labels and labels[column] and labels.count(labels[column]) == 1
        else f"column_{column + 1}"
        for column in table.frame
    }
    clock = None if rate else _time_column(path, names, time)
    if clock is None:
        t = np.arange(len(table.frame)) / (rate or 1)
    else:
        t = table.numbers(clock) if (stamps := table.seconds(clock)) is None else stamps
        if (back := ~(np.diff(t) >= 0)).any():
            line = table.frame.index[back.argmax() + 1]
            raise BadInput(f"{path}, line {line}: the time is empty or goes back; check --time")
        in_ms = re.search(r"(\b|_)(ms|msec|milliseconds)(\b|_)", names[clock])
        t = t * (tick or (1e-3 if in_ms else 1))
        if len(t) > 1 and not 0 < (step := np.median(np.diff(t))) < 0.99:
            raise BadInput(
                f"{path}: its rows would be {step:g} s apart; give the unit of its time, such as "
                '--tick "1 ms", or its --rate'
            )
    channels = {}
    for column, name in names.items():
        some = table.frame[column].dropna().head(100).astype(str)
        numeric = some.str.fullmatch(r"-?[\d.,\s']+(e[-+]?\d+)?|True|False").any()
        if column != clock and numeric:  # else it is empty, or text
            values = table.numbers(column)
            known = np.isfinite(values)
            channels[name] = (t, values) if known.all() else (t[known], values[known])
    return Recording(str(path), channels, _ttls(channels))


def _time_column(path: Path, names: dict[int, str], time: str | None) -> int:
    for column, name in names.items():
        timely = re.search("time|^t$|^sec", name)
        if column_key(time) in (name, str(column + 1)) if time else timely:
            return column
    raise BadInput(
        f"{path}: name its time column with --time, or give --rate; its columns are "
        + ", ".join(names.values())
    )


def _ttls(channels: dict[str, Samples]) -> dict[str, np.ndarray]:
    """The channels that only ever sit at two levels."""
    found = {}
    for name, (t, values) in channels.items():
        low, high = values.min(), values.max()
        some = (values[:: len(values) // 20011 + 1] - low) / (high - low or 1)
        between = (some > 0.2) & (some < 0.8)
        # A signal with one spike also has two levels, but neither is near zero.
        if high > low and between.mean() < 0.1 and low < 0.2 * high:
            found[name] = high_periods(t, values > (low + high) / 2)
    # Light that was switched on or off once is no TTL.
    return {name: pulses for name, pulses in found.items() if len(pulses) > 1}
