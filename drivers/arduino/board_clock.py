"""A board's wrapping, drifting microseconds, mapped to the host's.

The board read its clock somewhere between a ping and its answer. A Kalman filter over the offset
and the drift takes the middle of each such span, and trusts the short ones most.
"""

WRAP = 1 << 32
DRIFT = 0.005  # a ceramic resonator's tolerance
WANDER = 2e-6**2 / 1e6  # of the drift, as the board warms: variance a microsecond


class BoardClock:
    def __init__(self, board: int, sent: int, received: int) -> None:
        self._board, self._host, self.drift = board, (sent + received) / 2, 0.0
        self._variances = (((received - sent) / 2) ** 2, 0.0, DRIFT**2)

    def _since(self, board: int) -> int:
        return (board - self._board + WRAP // 2) % WRAP - WRAP // 2

    def to_host(self, board: int) -> int:
        """Right for any time within 35 minutes of the last ping."""
        return round(self._host + self._since(board) * (1 + self.drift))

    def observe(self, board: int, sent: int, received: int) -> None:
        span = self._since(board)
        host = self._host + span * (1 + self.drift)
        offset, both, drift = self._variances
        offset += span * (2 * both + span * drift)
        both += span * drift
        drift += abs(span) * WANDER
        # A prediction outside the span is wrong by that much at least, however sure it was.
        offset += max(sent - host, host - received, 0) ** 2
        error = (sent + received) / 2 - host
        total = offset + ((received - sent) / 2) ** 2 + 1
        self._board, self._host = board, host + error * offset / total
        self.drift += error * both / total
        keep = 1 - offset / total
        self._variances = (offset * keep, both * keep, drift - both * both / total)
