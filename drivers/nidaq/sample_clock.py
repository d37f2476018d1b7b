"""Places a card's samples on the computer's clock.

A sample cannot be read before it is taken, so each read bounds when sampling began. The estimate
follows the earliest bound, and may creep later only as fast as two crystals can drift apart.
A late read therefore moves no stamp.
"""

MOST_DRIFT = 300e-6


class SampleClock:
    def __init__(self, period: float, started: int) -> None:
        self.period = period
        self.count = 0  # samples read so far
        self._origin = float(started)

    def next_stamp(self) -> float:
        return self._origin + self.count * self.period

    def backlog(self, now: int) -> int:
        """About how many samples the card has taken that are not yet read."""
        return int((now - self.next_stamp()) / self.period)

    def advance(self, count: int, arrived: int) -> float:
        """Takes in a block that was in hand at `arrived`, and returns its first sample's time."""
        first, self.count = self.count, self.count + count
        bound = arrived - (self.count - 1) * self.period
        latest = self._origin + MOST_DRIFT * count * self.period
        earliest = self._origin - self.period / 2  # keeps the stamps in order
        self._origin = max(min(bound, latest), earliest)
        return self._origin + first * self.period
