from rig import Animal, Beam, Count, Duration, Feeder, Lever, Light, Protocol


class DiscountingRat(Animal):
    """Values each lever by what it last gave: pellets / (1 + k * delay)."""

    needs = ("small_lever", "large_lever", "magazine")
    k = 0.2  # hyperbolic discounting, per second
    sharpness = 3.0  # how strongly it prefers the better lever

    async def live(self) -> None:
        feeder = self.sees("feeder")
        values = {"small_lever": 1.0, "large_lever": 1.0}
        levers = {name: self.sees(f"{name}.extend") for name in values}
        while True:
            await self.wait_for(*levers.values())
            await self.wait(self.about(2))
            if not (out := [name for name in levers if levers[name].active]):
                continue
            [lever] = self.random.choices(out, [values[name] ** self.sharpness for name in out])
            pressed, before = self.now, feeder.count
            await self.touch(lever)
            if feeder.count == before:
                await feeder
            delay = self.now - pressed
            await self.touch("magazine", seconds=3)
            values[lever] = (feeder.count - before) / (1 + self.k * delay)


class DelayDiscounting(Protocol):
    """One pellet now, or several after a delay that grows from block to block."""

    small_lever: Lever
    large_lever: Lever
    magazine: Beam
    feeder: Feeder
    house_light: Light

    duration = Duration("90 min")
    delays: list[Duration] = [Duration(f"{s} s") for s in (0, 5, 10, 20, 40)]  # a block each
    free_trials: Count = 10  # in a block, after one forced trial on each lever
    large_pellets: Count = 4
    window = Duration("10 s")  # time to choose
    trial_length = Duration("70 s")  # the same for either choice, so haste earns no more trials

    animal = DiscountingRat
    fixed = ("delays",)
    columns = ("delay", "forced", "large", "latency", "start")

    def check(self) -> None:
        if self.window + max(self.delays) >= self.trial_length:
            raise ValueError("trial_length must be longer than window plus the longest delay")

    async def run(self) -> None:
        both = [self.small_lever, self.large_lever]
        for delay in self.delays:
            for lever in self.random.sample(both, 2):
                await self.offer([lever], delay)
            for _ in range(self.free_trials):
                await self.offer(both, delay)

    async def offer(self, levers: list[Lever], delay: float) -> None:
        began = self.now
        with self.trial(delay=delay, forced=len(levers) == 1, start=self.time) as trial:
            self.state("choice")
            self.house_light.on()
            for lever in levers:
                lever.extend()
            pressed = await self.wait_for(*levers, timeout=self.window)
            for lever in levers:
                lever.retract()
            self.house_light.off()
            if pressed:
                trial.large, trial.latency = pressed is self.large_lever, self.now - began
            if pressed is self.small_lever:
                self.feeder.deliver()
            elif pressed is self.large_lever:
                self.state("delay")
                await self.wait(delay)
                for _ in range(self.large_pellets):
                    self.feeder.deliver()
        self.state("iti")
        await self.wait(began + self.trial_length - self.now)
