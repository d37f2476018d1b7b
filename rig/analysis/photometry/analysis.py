"""The whole chain: read, separate, align, correct, measure, report."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rig.analysis.photometry import recordings, responses
from rig.analysis.photometry.channels import separate
from rig.analysis.photometry.events import as_events, baselines, session_events
from rig.analysis.photometry.recordings import Recording, Samples
from rig.analysis.photometry.report import write_report
from rig.analysis.photometry.trace import corrected_trace
from rig.analysis.sync import Alignment, align_to_session, nearest
from rig.errors import BadInput
from rig.files.folder import refuse_overwriting, writable
from rig.files.table import write_table
from rig.record.periods import onsets
from rig.record.session import Session, load
from rig.record.store import write_json

_TABLES = ("trace", "amplitudes", "means")


@dataclass(frozen=True)
class Photometry:
    folder: Path
    trace: pd.DataFrame  # t, signal, control, percent
    amplitudes: pd.DataFrame  # event, order, t, amplitude, percent, prediction_error
    means: pd.DataFrame  # event, lag, mean, sem, n
    trends: dict[str, dict[str, Any]]
    alignment: Alignment | None
    notes: list[str]
    warnings: list[str]


def photometry(
    session: str | Path | None,
    recording: str | Path | None = None,
    *,
    out: str | Path | None = None,
    events: str | Iterable[str] = (),
    signal: str | None = None,
    control: str | None = None,
    detector: str | None = None,
    interleave: str | None = None,
    time: str | None = None,
    tick: float | None = None,
    rate: float | None = None,
    offset: float | None = None,
) -> Photometry:
    """Analyses a session's own analog signal, or another recorder's file, around its events.

    Without a session, the recording's own TTLs are the events. `offset` is the session time of
    the recording's zero, for one that has no sync pulses. The rest are `rig photometry`'s options.
    """
    if not all(0 < value < np.inf for value in (tick, rate) if value is not None):
        raise BadInput("--tick and --rate must be above 0")
    events = [events] if isinstance(events, str) else list(events)
    record = load(session) if session else None
    read = _read(record, recording, time, tick, rate)
    sensor, reference, used = separate(read, signal, control, detector, interleave)
    lines = {name: ttl[:, 0] for name, ttl in read.ttls.items() if name not in used and len(ttl)}
    alignment, notes, warnings = None, [], list(read.warnings)
    if record and recording:
        period = max(float(np.median(np.diff(t[:9999]))) for t, _ in read.channels.values())
        if offset is None:
            name, alignment = align_to_session(record, lines, period, read.source)
            del lines[name]
            notes += [str(alignment), *_checks(record, lines, alignment, period)]
        sensor = _on_session_clock(sensor, alignment, offset)
        reference = reference and _on_session_clock(reference, alignment, offset)
        if read.subject not in ("", record.subject):
            warnings.append(f"The recording is of {read.subject}, not {record.subject}.")
    trace = corrected_trace(sensor, reference, read.source)
    if record:
        chosen = session_events(record, events, used)
    else:
        picked = [read.pick(name, "--event") for name in events]
        chosen = as_events({name: lines.get(name, np.empty(0)) for name in picked or lines})
    found = responses.measure(trace, chosen, baselines(record) if record else np.empty((0, 2)))
    lost = int(found.events["amplitude"].isna().sum())
    if record and recording and lost == len(chosen) > 0:
        raise BadInput(
            f"{read.source}: it runs from {trace.t[0]:.0f} to {trace.t[-1]:.0f} s of the session, "
            "and covers none of its events; check --offset and --tick"
        )
    notes.append(found.baseline if len(chosen) else "There are no events to measure around.")
    notes += [f"Events that the recording does not cover have no amplitude: {lost}."] * bool(lost)
    notes += _recovery(record, found.events) if record else []
    warnings += trace.warnings + responses.control_responses(trace, chosen)
    warnings += responses.baseline_drift(found.events)
    folder = out or (
        record.path / "photometry" if record else f"{Path(read.source).stem}_photometry"
    )
    tables = (Path(folder, f"{name}.csv") for name in _TABLES)
    refuse_overwriting(Path(read.source), tables, "choose another --out")
    columns = {"t": trace.t, "signal": trace.signal, "control": trace.control}
    result = Photometry(
        writable(folder),
        pd.DataFrame(columns | {"percent": 100 * trace.change}, dtype=float),
        found.events,
        responses.mean_responses(found),
        responses.trends(found.events),
        alignment,
        notes,
        warnings,
    )
    _write(result, read.source)
    write_report(result, found.z, record.subject if record else Path(read.source).name)
    return result


def _read(
    session: Session | None,
    recording: str | Path | None,
    time: str | None,
    tick: float | None,
    rate: float | None,
) -> Recording:
    if recording:
        path = Path(recording)
        if path.suffix.lower() == ".ppd":
            read = recordings.read_ppd(path)
        else:
            read = recordings.read_csv(path, time, tick, rate)
        if not read.channels or min(len(t) for t, _ in read.channels.values()) < 20:
            raise BadInput(f"{path}: holds almost no samples; is it the right file?")
        return read
    if not session:
        raise BadInput("name a session, a recording, or both")
    return recordings.own_recording(session)


def _on_session_clock(samples: Samples, alignment: Alignment | None, offset: Any) -> Samples:
    t = alignment.session_time(samples[0]) if alignment else samples[0] + offset
    # Where a clock jumped back, two samples would claim one time.
    kept = t >= np.fmax.accumulate(t)
    return t[kept], samples[1][kept]


def _checks(
    session: Session, lines: dict[str, np.ndarray], alignment: Alignment, period: float
) -> list[str]:
    """Any other TTL that marks a logged event is an independent test of the alignment."""
    notes, logged = [], onsets(session)
    for line, edges in lines.items():
        t = alignment.session_time(edges)
        t = t[np.isfinite(t)]
        errors = {name: np.abs(times[nearest(times, t)] - t) for name, times in logged.items()}
        close = [name for name in errors if len(t) > 2 and np.median(errors[name]) < 0.02 + period]
        if close:
            name = min(close, key=lambda name: abs(len(logged[name]) - len(t)))
            worst = errors[name].max()
            notes.append(
                f"Check: the {len(t)} pulses on {line} fall within {1000 * worst:.1f} ms "
                f"({worst / period:.1f} samples) of {name} in the log."
            )
    return notes


def _recovery(session: Session, measured: pd.DataFrame) -> list[str]:
    """For a dry run, the responses that the virtual mouse planted beside those found."""
    path = session.path / "planted_dopamine.csv"
    if not path.is_file():
        return []
    rows = pd.read_csv(path).assign(amplitude=0.0)
    planted = responses.trends(rows.assign(order=rows.groupby("event").cumcount() + 1))
    found = responses.trends(measured)

    def told(trend: dict[str, Any]) -> str:
        slope = trend["percent_slope"]
        return f"{trend['percent']:+.1f}%" + ("" if slope is None else f" ({slope:+.2g}% an event)")

    return [
        f"Dry run: at {name}, {told(planted[name])} was planted and {told(found[name])} found."
        for name in found
        if name in planted
    ]


def _write(result: Photometry, source: str) -> None:
    for name in _TABLES:
        write_table(getattr(result, name).round(6), result.folder / f"{name}.csv")
    summary = {"recording": source, "sync": result.alignment and result.alignment.summary()}
    remarks = {"trends": result.trends, "notes": result.notes, "warnings": result.warnings}
    write_json(result.folder / "photometry.json", summary | remarks)
