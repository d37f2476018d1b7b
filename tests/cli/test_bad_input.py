"""Bad input gets one message with the place and the mend, exit 2, and moves nothing."""

import pytest

import rig
from tests import bench
from tests.fake_firmata import FakeFirmata

RUN = ("run", "fr1", "--subject", "m1", "--yes")
TASK = """from rig import Beam, Duration, Light, Protocol
class Task(Protocol):
    beam: Beam
    light: Light
    delay = Duration("1 s")
    async def run(self):
        await self.wait(self.delay)
        self.light.on()
"""


@pytest.mark.parametrize(
    ("old", "new", "more", "message"),
    [
        ("", "", ("--set", "itti=5 s"), '--set, itti: unknown setting; did you mean "iti"?'),
        ("50 ms", "50", (), 'rig.yaml, box1.feeder.pulse: "50" needs a unit, such as "50 ms"'),
        ("feeder:", "feedr:", (), 'needs a feeder "feeder"; add it, or rename "feedr"'),
        ("magazine:", "magazin:", (), 'rig.yaml, box1: needs a beam named "magazine"'),
        ("uno/4", "uno/D2", (), "box1.magazine.input: uno/2 is also box1.active_lever.input"),
        ("/port'", "/none'", (), "rig.yaml, boards.uno: there is no port"),
        ("", "", ("--out", "rig.yaml/data"), "rig.yaml/data: cannot write here"),
        ("output: uno/7", "output: {line: uno/7, active: low}", (), "Run `rig flash`"),
    ],
)
def test_rig_run_refuses_before_any_output_moves(old, new, more, message, tmp_path, cli):
    with FakeFirmata() as uno:
        path = bench.write_rig(tmp_path, {"uno": uno}, bench.box(bench.RATIO))
        path.write_text(path.read_text(encoding="utf-8").replace(old, new), encoding="utf-8")
        (line,) = cli(*RUN, *more, status=2).stderr.splitlines()
        assert message in line
        assert not any(level for pin in range(2, 14) for _, level in uno.edges(pin))
    assert not list(tmp_path.glob("data/*/*"))


def test_without_a_terminal_a_session_needs_yes(tmp_path, cli):
    bench.write_rig(tmp_path, {"uno": "{driver: mock}"}, bench.box(bench.RATIO))
    assert "add --yes" in cli(*RUN[:-1], status=2).stderr
    assert not list(tmp_path.glob("data/*/*"))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            "self.delay)",
            "self.dealy)",
            'line 7: no device or setting "dealy"; did you mean "delay"',
        ),
        ("light.on", "light.onn", 'line 8: a light has no "onn"; did you mean "on"'),
        ("await self.wait", "self.wait", "line 7: self.wait.. does nothing by itself"),
        ("await self.wait(self.delay)", "self.beam", "line 7: self.beam does nothing by itself"),
        ("light.on()", "light.on", "line 8: self.light.on does nothing by itself"),
        ('"1 s"', '"1"', 'line 5: ValueError: "1" needs a unit'),
        ("run(self):", "run(self)", "line 6: SyntaxError"),
        ("def run", "def go", "needs an `async def run"),
        ("beam: Beam", "state: Beam", '"state" is part of the protocol API'),
    ],
)
def test_a_mistake_in_a_protocol_is_named_before_it_starts(old, new, message, tmp_path):
    (tmp_path / "task.py").write_text(TASK.replace(old, new), encoding="utf-8")
    with pytest.raises(rig.BadInput, match=message):
        rig.simulate(tmp_path / "task.py", out=tmp_path / "data")
    assert not (tmp_path / "data").exists()


def test_a_yaml_protocol_overrides_its_file_s_defaults_and_set_overrides_it(tmp_path, cli):
    (tmp_path / "task.py").write_text(TASK, encoding="utf-8")
    yaml = "protocol: task.py\nsettings: {delay: 2 s, duration: 1 min}\n"
    (tmp_path / "slow.yaml").write_text(yaml, encoding="utf-8")
    cli("simulate", "slow.yaml", "--set", "delay=3 s")
    session = rig.load(next(tmp_path.glob("data/virtual/*_slow")))
    assert session.info["settings"] == {"duration": "1 min", "delay": "3 s"}
    assert (session.end_reason, session.log[-1]["t"]) == ("finished", 3)
    cli("replay", session.path)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (
            "1,active_levr,1",
            'line 2, input: "active_levr" is not known; did you mean "active_lever"',
        ),
        ("soon,magazine,1", 'line 2, time: "soon" is not a number'),
        ("-1,magazine,1", "line 2, time: .* out of range"),
        ("1,magazine,2", 'line 2, value: "2" is not known'),
        ("1,magazine,1\n1,magazine,0\n" * 5001, "limit of 10,000 inputs a second"),
    ],
    ids=range(5),
)
def test_a_malformed_script_names_its_line(rows, message, tmp_path):
    (tmp_path / "in.csv").write_text(f"time,input,value\n{rows}", encoding="utf-8")
    with pytest.raises(rig.BadInput, match=message):
        rig.simulate("fr1", inputs=tmp_path / "in.csv", out=tmp_path)


def test_a_reward_that_the_valve_cannot_give_is_refused(tmp_path):
    with pytest.raises(rig.BadInput, match="left_valve would be open for 6 s, over its limit"):
        rig.simulate("w-track", settings={"reward": "3 mL"}, out=tmp_path)


def test_a_subject_s_name_cannot_leave_the_data_folder_and_nothing_is_overwritten(tmp_path):
    options = {"out": tmp_path / "data", "subject": "../NUL", "analyse": False}
    runs = [
        rig.simulate("habituation", details={"start": "2027-01-01T09:00:00+00:00"}, **options)
        for _ in range(2)
    ]
    assert len({session.path for session in runs}) == 2
    assert {session.path.parents[1] for session in runs} == {tmp_path / "data"}
    assert runs[0].subject == "../NUL"


@pytest.mark.parametrize(
    "body", ["with self.trial(): pass", "self.state('a')", "self.light.on(); self.light.off()"]
)
def test_a_loop_with_no_wait_ends_the_session_before_it_fills_the_memory(body, tmp_path):
    loop = f"for _ in range(50_000):\n            {body}"
    task = tmp_path / "task.py"
    task.write_text(TASK.replace("await self.wait(self.delay)", loop), encoding="utf-8")
    session = rig.simulate(task, out=tmp_path / "data", analyse=False)
    assert session.end_reason == "protocol_error" and len(session.log) < 10_100
    assert rig.replay(session.path).engine.ended


ANIMAL = """from rig import Animal
class Rat(Animal):
    needs = ("beam",)
    async def live(self):
        await self.touch("beam")
"""


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("await self.touch", "self.touch", "task.py, line 5: self.touch.. does nothing by itself"),
        ("def live", "def run", "Rat: needs an `async def live"),
        ("animal = Rat", "animal = Rat()", "task, animal: give a name, or an Animal class"),
        ('("beam",)', '("lever")', 'Rat needs an input "lever"'),
    ],
)
def test_a_slip_in_an_animal_is_named(old, new, message, tmp_path):
    task = tmp_path / "task.py"
    task.write_text((ANIMAL + TASK + "    animal = Rat\n").replace(old, new), encoding="utf-8")
    with pytest.raises(rig.BadInput, match=message):
        rig.simulate(task, out=tmp_path / "data", analyse=False)
