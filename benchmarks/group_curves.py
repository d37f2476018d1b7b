"""The hierarchical models beside PyMC with nutpie, which need Python 3.12.

Our effective sample size comes from how the means vary over seeds, and nutpie's from ArviZ. Both
are for posterior means, as the median over the group curve and the SDs. Our time is the whole fit;
nutpie's is its sampling, without compiling. Neither side works out WAIC.
"""

import time
from importlib.util import find_spec

import numpy as np
from scipy.special import expit

from benchmarks.result import Result, show
from rig.models.group_curve import MODELS, group_curve

SEEDS = 30
DECAY = np.exp(-np.arange(14) / 2)
# In log odds. The fewer the errors, the worse the importance weights.
CASES = [(model, "", 3 - 4.5 * DECAY) for model in MODELS]
CASES += [(MODELS[0], " at 99.3% correct", 5 - 6.5 * DECAY)]
CASES += [(MODELS[0], " at 99.8% correct", 6 - 7.5 * DECAY)]


def cohort(curve, subjects=16):
    random = np.random.default_rng(0)
    total = random.poisson(40, (subjects, len(curve)))
    return random.binomial(total, expit(curve + random.normal(0, 0.4, (subjects, 1)))), total


def ours(correct, total, model):
    """Seconds a fit, effective draws a fit, and one fit's draws."""
    start = time.perf_counter()
    fits = [group_curve(correct, total, model, seed=seed) for seed in range(SEEDS)]
    seconds = (time.perf_counter() - start) / SEEDS
    parts = [[x for x in (f.log_odds, f.subject_sd, f.step_sd) if x is not None] for f in fits]
    draws = np.array([np.column_stack(part) for part in parts])
    effective = draws.var(axis=(0, 1)) / draws.mean(axis=1).var(axis=0, ddof=1)
    return seconds, np.median(effective), draws[0]


def peer(correct, total, model, **options):
    """As `ours`."""
    import arviz
    import nutpie
    import pymc as pm

    subjects, sessions = total.shape
    with pm.Model() as built:
        subject_sd = pm.Uniform("subject_sd", 0.01, 1)
        mean = pm.Normal("mean", 0, 100)
        offsets = pm.Normal("offsets", mean, subject_sd, shape=subjects)
        if model == "glm":
            x = pm.Normal("slope", 0, 100) * np.arange(1, sessions + 1)
        else:
            step_sd, first = pm.Uniform("step_sd", 0.01, 10), pm.Normal.dist(0, 0.01)
            x = pm.GaussianRandomWalk("x", sigma=step_sd, init_dist=first, steps=sessions - 1)
        sds = [subject_sd] if model == "glm" else [subject_sd, step_sd]
        pm.Deterministic("shown", pm.math.concatenate([x + mean, pm.math.stack(sds)]))
        pm.Binomial("correct", total, logit_p=x + offsets[:, None], observed=correct)
    compiled = nutpie.compile_pymc_model(built)
    start = time.perf_counter()
    trace = nutpie.sample(compiled, chains=4, seed=1, progress_bar=False, **options)
    seconds = time.perf_counter() - start
    effective = arviz.ess(trace, var_names=["shown"], method="mean")["shown"].values
    return seconds, np.median(effective), np.vstack(trace.posterior["shown"].values)


def measure() -> list[Result]:
    results = []
    for model, case, curve in CASES:
        counts = cohort(curve)
        seconds, effective, draws = ours(*counts, model)
        name, cost = f"Hierarchical {model}{case}, 1,000 effective draws", 1e6 * seconds / effective
        target = "10× nutpie, means within 0.1 SD"
        if not (find_spec("pymc") and find_spec("nutpie")):
            absent = "not run: PyMC and nutpie are not installed (they need Python 3.12)"
            results.append(Result(name, f"{cost:.1f} ms", absent, target, False))
            continue
        seconds, effective, theirs = peer(*counts, model)
        peer_cost = 1e6 * seconds / effective
        gap = (abs(draws.mean(axis=0) - theirs.mean(axis=0)) / theirs.std(axis=0)).max()
        figure = f"{cost:.1f} ms ({peer_cost / cost:.0f}×), means within {gap:.2f} SD"
        met = peer_cost >= 10 * cost and gap < 0.1
        results.append(Result(name, figure, f"nutpie {peer_cost:.0f} ms", target, met))
    return results


if __name__ == "__main__":
    show(measure())
