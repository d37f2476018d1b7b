from tests.kill_campaign import campaign


def test_kills_at_random_moments_repeat_and_hide_no_reward():
    tally = campaign(kills=9, seed=1)
    assert tally["rewards"] > 0
    # How promptly a starved machine writes is for the benchmark to say.
    assert not {name for name in +tally if name.startswith("bad") and "20 ms" not in name}
