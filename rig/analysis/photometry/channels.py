"""Finds the sensor's signal and its control in a recording, however the two were stored."""

import re
from collections.abc import Iterable

import numpy as np

from rig.analysis.photometry.recordings import Recording, Samples
from rig.errors import BadInput
from rig.record.periods import high_periods

RISE = 0.25  # of each LED pulse, skipped while the LED and the detector settle
_SIGNAL = r"465|47[03]|490|signal|^sensor|gcamp|grab|dlight|^analog_?1$"
_CONTROL = r"40[05]|41[05]|iso|control|reference|^analog_?2$"
_DETECTOR = r"detector|photo|pmt|fluor"
_LED_COLUMN = r"^(led_?state|flags|led|wavelength)$"
_NOT_LIGHT = r"time|frame|counter|stimulation|output|input|digital|sync"


def separate(
    recording: Recording,
    signal: str | None,
    control: str | None,
    detector: str | None,
    interleave: str | None,
) -> tuple[Samples, Samples | None, set[str]]:
    """The signal, the control if there is one, and the names that they were made from."""
    channels = recording.channels
    lights = [n for n in channels if not (_strobes(recording, n) or re.search(_NOT_LIGHT, n))]
    led = next((name for name in channels if re.search(_LED_COLUMN, name)), None)
    if interleave or led:
        regions = [name for name in lights if name != led]
        region = _choose(recording, signal, "--signal", regions, "")
        t, values = channels[region]
        if interleave:
            ours, others = _by_position(recording.source, t, values, interleave)
        else:
            ours, others = _by_led(recording.source, np.interp(t, *channels[str(led)]))
        second = (t[others], values[others]) if others.any() and control != "none" else None
        return (t[ours], values[ours]), second, {region, str(led)}
    names = list(dict.fromkeys([*channels, *recording.ttls]))
    control_name = None
    if control != "none":
        control_name = _choose(recording, control, "--control", names, _CONTROL)
    name = _choose(recording, signal, "--signal", [n for n in names if n != control_name], _SIGNAL)
    if name == control_name:
        raise BadInput(f"{recording.source}: --signal and --control are the same; change one")
    used = {name, str(control_name)}
    if not detector and name in channels and not _strobes(recording, name):
        if control_name and control_name not in channels:
            raise BadInput(f'{recording.source}: --control "{control_name}" is a TTL, not light')
        return channels[name], channels.get(str(control_name)), used
    rest = [one for one in channels if one not in used and not re.search(_NOT_LIGHT, one)]
    seen = _choose(recording, detector, "--detector", rest, _DETECTOR)
    if seen not in channels:
        raise BadInput(f'{recording.source}: --detector "{seen}" must be an analog signal')
    first = demultiplex(channels[seen], _pulses(recording, name))
    second = demultiplex(channels[seen], _pulses(recording, control_name)) if control_name else None
    return first, second, used | {seen}


def _choose(
    recording: Recording, given: str | None, option: str, names: Iterable[str], pattern: str
) -> str:
    if given:
        return recording.pick(given, option)
    if not (names := list(names)):
        raise BadInput(f"{recording.source}: no column is left to be the {option[2:]}; check them")
    likely = [name for name in names if re.search(pattern, name.lower())]
    if option == "--signal" and len(likely) > 1:  # "signal" may be the detector beside LED TTLs
        likely = [name for name in likely if name in recording.ttls] or likely
    if len(likely) == 1 or (len(names) == 1 and option != "--control"):
        return (likely or names)[0]
    hint = ', or "none"; for LEDs that take turns row by row, give --interleave'
    raise BadInput(
        f"{recording.source}: say which is the {option[2:]} with {option}: one of "
        f"{', '.join(likely or names)}{hint if option == '--control' else ''}"
    )


def _strobes(recording: Recording, name: str) -> bool:
    """Whether a channel is an LED's TTL: two levels, and over a pulse a second."""
    return len(recording.ttls.get(name, ())) > np.ptp(recording.channels[name][0])


def _pulses(recording: Recording, name: str) -> np.ndarray:
    if name in recording.ttls:
        return recording.ttls[name]
    t, values = recording.channels[name]
    return high_periods(t, values > (values.min() + values.max()) / 2)


def demultiplex(detector: Samples, pulses: np.ndarray) -> Samples:
    """The detector's mean in each pulse of one LED, after its rise."""
    t, values = detector
    on, off = pulses[np.isfinite(pulses[:, 1])].T
    step = np.median(np.diff(t[:1000]))
    first = np.searchsorted(t, on + RISE * (off - on))
    last = np.searchsorted(t, off - 1.5 * step)  # the last sample may already be dark
    # A pulse that a gap in the recording cut in two would seem to last for the whole gap.
    whole = (last > first) & (off - on < 2 * np.median(off - on) if len(on) else False)
    sums = np.concatenate([[0], np.cumsum(values)])
    first, last = first[whole], last[whole]
    return (t[first] + t[last - 1]) / 2, (sums[last] - sums[first]) / (last - first)


def _by_led(source: str, states: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Wavelengths in nm, or Neurophotometrics' bits: 1 for 415 nm, 2 for 470 nm, 4 for 560 nm."""
    if ((states >= 400) & (states <= 700)).all():
        ours, others = (states >= 450) & (states <= 500), states <= 425
    else:
        ours, others = states.astype(int) & 7 == 2, states.astype(int) & 7 == 1
    if not ours.any():
        raise BadInput(f"{source}: its LED column names no blue LED; give --interleave")
    return ours, others


def _by_position(
    source: str, t: np.ndarray, values: np.ndarray, order: str
) -> tuple[np.ndarray, np.ndarray]:
    turns = [turn.strip().lower() for turn in order.split(",")]
    known = set(turns) <= {"signal", "control", "skip"}
    if not known or turns.count("signal") != 1 or turns.count("control") > 1:
        raise BadInput(
            f'--interleave: "{order}" should list the first rows, as signal,control,skip'
        )
    # A dropped frame shows as a long step, and shifts the turns; a late stamp does not.
    steps = np.diff(t, prepend=t[0])
    by_clock = np.cumsum(np.maximum(1, np.round(steps / np.median(steps)))).astype(int) - 1
    for frames in (by_clock, np.arange(len(t))):
        if (slip := _slip(frames, values, len(turns))) is None:
            roles = np.array(turns)[frames % len(turns)]
            return roles == "signal", roles == "control"
    raise BadInput(
        f"{source}: the LEDs change places near row {slip}, where a frame was lost; split the "
        "file there, and check the number of LEDs in --interleave"
    )


def _slip(frames: np.ndarray, values: np.ndarray, leds: int) -> int | None:
    """The row near which the LEDs' levels swap round, if they do."""
    cycles = 20
    block, turn = frames // (cycles * leds), frames % leds
    slots, size = block * leds + turn, (block[-1] + 1) * leds
    counts = np.bincount(slots, minlength=size)
    levels = (np.bincount(slots, values, size) / np.where(counts, counts, np.nan)).reshape(-1, leds)
    levels -= levels.mean(axis=1, keepdims=True)
    before, after = levels[:-2], levels[2:]
    costs = [np.abs(np.roll(after, shift, 1) - before).sum(axis=1) for shift in range(leds)]
    if leds < 2 or not len(before):
        return None
    swapped = (np.min(costs[1:], axis=0) < costs[0] / 4) & (costs[0] > 10 * np.nanmedian(costs[0]))
    return int(np.searchsorted(block, swapped.argmax() + 1)) + 1 if swapped.any() else None
