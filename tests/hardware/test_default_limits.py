import pandas as pd

from rig.hardware.wiring import Limits


def test_the_default_limits_pass_every_real_session(recordings):
    limits, trials = Limits(), pd.read_csv(recordings / "reversal-verharen/trials.csv")
    wins = trials[trials["rewarded"] == 1].groupby(["subject", "session"])["response"]
    assert wins.size().max() < limits.pellets
    assert wins.diff(limits.rewards_per_minute).min() > 60
    counts = pd.read_csv(recordings / "wtrack-kapellusch/counts.csv")
    assert 0.3 * (counts.groupby(["subject", "session"])["correct"].sum().max() + 1) < limits.volume
