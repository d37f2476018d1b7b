import shutil
from pathlib import Path

import pytest

import rig
from rig.errors import BadInput
from tests.test_manual import test_the_examples_run as run_page

EXAMPLES = Path(__file__).parents[1] / "examples"
DISCOUNTING, FIVE_CHOICE = EXAMPLES / "delay_discounting.py", EXAMPLES / "five_choice.py"


@pytest.fixture
def play(tmp_path):
    def run(protocol, **options):
        return rig.simulate(protocol, **{"seed": 1, "out": tmp_path, "analyse": False} | options)

    return run


def changes(session, name, value=1):
    return session.events.query("kind == 'output' and name == @name and value == @value").t.tolist()


def test_the_large_lever_pays_four_late_and_the_small_one_at_once(play):
    session = play(DISCOUNTING)
    trials = session.trials.set_index("trial")
    assert trials.start.tolist() == [70 * n for n in range(60)]
    assert trials.query("forced == 1").groupby("delay").large.sum().tolist() == [1] * 5
    paid, large = session.rewards.groupby("trial").t, trials.large.astype(int)
    assert paid.size().tolist() == (1 + 3 * large).tolist()
    due = trials.start + trials.latency + trials.delay * large
    assert paid.min().tolist() == pytest.approx(due.tolist())


def test_an_omitted_choice_takes_the_levers_in_and_pays_nothing(play, tmp_path):
    (tmp_path / "late.csv").write_text("time,input,value\n11,small_lever,1\n", encoding="utf-8")
    session = play(DISCOUNTING, inputs=tmp_path / "late.csv")
    assert session.rewards.empty and session.trials.large.isna().all()
    assert changes(session, "small_lever.extend", 0)[1] == 150


def test_a_delay_must_fit_in_its_trial(play):
    with pytest.raises(BadInput, match="trial_length must be longer"):
        play(DISCOUNTING, settings={"delays": ["0 s", "60 s"]})


def test_the_rat_discounts_by_its_k(play):
    def curve(k):
        trials = play(DISCOUNTING, parameters={"k": k}).trials
        return trials.query("forced == 0").groupby("delay").large.mean()

    patient, impulsive = curve(0.02), curve(0.5)
    assert impulsive[0] > 0.8 and impulsive[40] < 0.2 and patient[40] > 0.6


def test_each_outcome_of_the_five_choice_task(play, tmp_path):
    first, second, third = play(FIVE_CHOICE).trials.target[:3]
    wrong = "holes_1" if third != "holes_1" else "holes_2"
    touches = [(1, "magazine"), (3, first), (10, "magazine"), (18, second), (20, "magazine")]
    touches += [(26, wrong), (40, "magazine")]
    rows = "".join(f"{t - 0.5},{name},1\n{t},{name},0\n" for t, name in touches)
    (tmp_path / "script.csv").write_text("time,input,value\n" + rows, encoding="utf-8")
    session = play(FIVE_CHOICE, inputs=tmp_path / "script.csv", analyse=True)
    flags = session.trials[["premature", "omitted", "correct"]].fillna(-1)
    assert flags.to_numpy().tolist() == [[1, -1, -1], [0, 0, 1], [0, 0, 0], [0, 1, -1]]
    assert session.rewards.t.tolist() == [17.5]
    assert changes(session, f"{second}.light", 0)[0] == 16
    assert changes(session, "house_light", 0)[:3] == [2.5, 25.5, 51]
    measures = session.results["measures"]
    names = ("fraction_premature", "fraction_omitted", "fraction_correct", "median_latency")
    assert [measures[name] for name in names] == pytest.approx([1 / 4, 1 / 3, 1 / 2, 1.5])


def test_brief_lights_and_long_waits_are_harder(play):
    easy = play(FIVE_CHOICE, settings={"stimulus": "2 s"}).trials
    hard = play(FIVE_CHOICE, settings={"stimulus": "0.3 s", "iti": "15 s"}).trials
    assert easy.correct.mean() > 0.9 > 0.8 > hard.correct.mean() > 0.2
    assert easy.omitted.mean() < hard.omitted.mean()
    assert 0 < easy.premature.mean() < hard.premature.mean()


@pytest.mark.parametrize("protocol", [DISCOUNTING, FIVE_CHOICE], ids=lambda path: path.stem)
def test_a_session_replays(protocol, play, cli):
    session = play(protocol)
    assert session.end_reason == "finished"
    cli("replay", session.path)


def test_a_list_is_shown_as_it_is_typed(cli):
    assert "[0 s, 5 s, 10 s, 20 s, 40 s]" in cli("protocols", DISCOUNTING).stdout


def test_a_study_advances_on_a_task_s_own_measures(tmp_path, cli):
    shutil.copy(FIVE_CHOICE, tmp_path)
    holes = {f"holes_{n}": f"poke, input: m/i{n}, light: m/o{n}" for n in range(1, 6)}
    box = holes | {f"{n}_light": f"light, output: m/{n}" for n in ("house", "magazine")}
    box |= {"magazine": "beam, input: m/beam", "feeder": "feeder, output: m/f, pulse: 50 ms"}
    devices = ", ".join(f"{name}: {{type: {keys}}}" for name, keys in box.items())
    wiring = f"boards: {{m: {{driver: mock}}}}\nboxes: {{box1: {{{devices}}}}}"
    (tmp_path / "rig.yaml").write_text(wiring, encoding="utf-8")
    study = """
        subjects: [{subject: sharp}, {subject: slow, animal: {glance: 30}}]
        settings: {trials: 30, stimulus: 3 s}
        stages:
          - name: train
            protocol: five_choice.py
            advance: {criteria: [fraction_correct >= 80%, median_latency < 2], at_most: 2}
    """
    (tmp_path / "experiment.yaml").write_text(study, encoding="utf-8")
    cli("simulate", "experiment.yaml", "--seed", 1)
    ran = sorted(log.parts[-3] for log in tmp_path.glob("rehearsals/**/events.jsonl"))
    assert ran == ["sharp", "slow", "slow"]


def test_the_page_runs(tmp_path, cli):
    shutil.copytree(EXAMPLES, tmp_path / "examples")
    run_page("examples", tmp_path, cli)
