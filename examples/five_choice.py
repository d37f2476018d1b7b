from typing import Annotated

from rig import Animal, Beam, Count, Duration, Feeder, Light, Poke, Protocol


class AttentiveRat(Animal):
    """Misses brief lights more often, and jumps the gun more often in a long wait."""

    needs = ("magazine",)
    glance = 0.6  # the mean time that it takes to notice a light, in seconds
    patience = 40.0  # the mean wait before a premature poke, in seconds
    guess = 0.5  # the chance that it pokes somewhere after missing the light

    async def live(self) -> None:
        holes = [name for name in self.inputs if name.startswith("holes")]
        lights = {self.sees(f"{hole}.light"): hole for hole in holes}
        while True:
            await self.until("magazine_light")
            await self.wait(self.about(1.5))
            await self.touch("magazine", seconds=1)
            lit = await self.wait_for(*lights, timeout=self.random.expovariate(1 / self.patience))
            if lit is not None:
                await self.wait(self.random.expovariate(1 / self.glance))
            if lit is not None and lit.active:
                await self.wait(self.about(0.4))
                await self.touch(lights[lit])
            elif lit is None or self.random.random() < self.guess:
                await self.touch(self.random.choice(holes))


class FiveChoice(Protocol):
    """Wait for a brief light in one of five holes, and poke there for a pellet."""

    holes: Annotated[list[Poke], 5]
    magazine: Beam
    magazine_light: Light
    house_light: Light
    feeder: Feeder

    duration = Duration("30 min")
    trials: Count = 100  # premature ones included
    iti = Duration("5 s")  # from leaving the magazine to the light
    stimulus = Duration("1 s")
    limited_hold = Duration("5 s")  # time to respond after the light goes off
    timeout = Duration("5 s")  # darkness after any error

    animal = AttentiveRat
    fixed = ("trials",)
    columns = ("target", "premature", "omitted", "correct", "latency", "start")

    async def run(self) -> None:
        for _ in range(self.trials):
            self.state("ready")
            self.house_light.on()
            self.magazine_light.on()
            await self.magazine.offset
            self.magazine_light.off()
            if not await self.attend(self.random.choice(self.holes)):
                self.state("timeout")
                self.house_light.off()
                await self.wait(self.timeout)

    async def attend(self, target: Poke) -> bool:
        """A column that is left unset does not count, so `fraction_correct` is the accuracy."""
        with self.trial(target=target, start=self.time) as trial:
            self.state("iti")
            trial.premature = await self.wait_for(*self.holes, timeout=self.iti) is not None
            if trial.premature:
                return False
            self.state("stimulus")
            shown = self.now
            target.light.on()
            with self.after(self.stimulus, target.light.off):
                poked = await self.wait_for(*self.holes, timeout=self.stimulus + self.limited_hold)
            target.light.off()
            trial.omitted = poked is None
            if poked:
                trial.correct, trial.latency = poked is target, self.now - shown
            if trial.correct:
                self.feeder.deliver()
            return poked is target
