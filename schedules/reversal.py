"""Two sides whose odds swap after a run of choices of the better one."""

from random import Random


def pay_chance(chose_high: bool, p_high: float, p_low: float) -> float:
    return p_high if chose_high else p_low


def next_streak(streak: int, chose_high: bool, reversal_after: int) -> tuple[int, bool]:
    """The run of high-side choices after this one, and whether it earned a swap."""
    streak = streak + 1 if chose_high else 0
    return (0, True) if streak >= reversal_after else (streak, False)


class ReversingOdds:
    def __init__(self, random: Random, first_high: str = "random") -> None:
        if first_high == "random":
            first_high = "left" if random.random() < 0.5 else "right"
        self.random, self.high_side, self.streak = random, first_high, 0

    def draw(
        self, side: str, p_high: float, p_low: float, reversal_after: int
    ) -> tuple[bool, bool]:
        """Whether the choice pays, under the odds before any swap, and whether it earned one."""
        chose_high = side == self.high_side
        paid = self.random.random() < pay_chance(chose_high, p_high, p_low)
        self.streak, swap = next_streak(self.streak, chose_high, reversal_after)
        if swap:
            self.high_side = "left" if self.high_side == "right" else "right"
        return paid, swap
