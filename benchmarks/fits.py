"""Per-session fits and the sweep beside their peers, and how their time grows with the job."""

import math
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
from numba import njit
from scipy.optimize import minimize
from scipy.signal import lfilter

from benchmarks.result import Result, show
from rig.analysis.batch import fit_paths
from rig.analysis.free_run import reversal_runs
from rig.analysis.recovery import simulate_session
from rig.analysis.sweep import sweep
from rig.models import ratio, two_choice

REAL = Path(__file__).parents[2] / "shared" / "data" / "reversal-verharen" / "trials.csv"
RAT = {"alpha_win": 0.5, "alpha_loss": 0.4, "beta": 2.0, "stickiness": 0.3}


def timed(function, *arguments, repeats=1):
    """The shortest time, and the result."""
    best = math.inf
    for _ in range(repeats):
        began = time.perf_counter()
        result = function(*arguments)
        best = min(best, time.perf_counter() - began)
    return best, result


@njit
def p_right(right, rewarded, alpha_win, alpha_loss, beta, stickiness):
    values, last, p = np.full(2, 0.5), 0, np.empty(len(right))
    for t, side in enumerate(right):
        p[t] = 1 / (1 + math.exp(-beta * (values[1] - values[0]) - stickiness * last))
        values[side] += (alpha_win if rewarded[t] else alpha_loss) * (rewarded[t] - values[side])
        last = 2 * side - 1
    return p


def cpm_rw3(sessions):
    """cpm-toolbox at its fastest: a compiled whole-session model, and its cheaper Hessian."""
    from cpm.generators import Parameters, SessionWrapper, Value
    from cpm.optimisation import FminBound, minimise

    def model(parameters, data):
        values = (float(getattr(parameters, name).value) for name in RAT)
        return {"dependent": p_right(data["observed"], data["rewarded"], *values)}

    limits = two_choice.limits("rw3")
    free = {
        name: Value(value=RAT[name], lower=low, upper=high, prior="uniform")
        for name, (low, high) in limits.items()
    }
    frames = [
        pd.DataFrame({"ppt": n, "observed": right.astype(int), "rewarded": won.astype(int)})
        for n, (right, won) in enumerate(sessions)
    ]
    search = FminBound(
        SessionWrapper(model=model, data=frames[0], parameters=Parameters(**free)),
        pd.concat(frames).groupby("ppt"),
        np.random.default_rng(0).uniform(*np.transpose(list(limits.values())), (10, 4)),
        number_of_starts=10,
        minimisation=minimise.LogLikelihood.bernoulli,
        hessian="finite_differences",
        approx_grad=True,
    )
    search.optimise()
    return np.array([fit["fun"] for fit in search.fit])


def our_rw3(sessions):
    return np.array([two_choice.maximum_likelihood(*session).nll for session in sessions])


def rw3_fit():
    if REAL.is_file():
        groups = list(pd.read_csv(REAL).groupby(["subject", "session"]))[::5]
        sessions = [((g.choice == "right").to_numpy(), g.rewarded.to_numpy()) for _, g in groups]
    else:
        sessions = [simulate_session("rw3", 240, np.random.default_rng(n))[1] for n in range(40)]
    our_rw3(sessions[:1]), cpm_rw3(sessions[:1])
    (ours, nll), (peer, peer_nll) = timed(our_rw3, sessions, repeats=3), timed(cpm_rw3, sessions)
    worse, count = int((nll > peer_nll + 0.01).sum()), len(sessions)
    return Result(
        f"`rw3` maximum likelihood, {count} {'real' if REAL.is_file() else 'simulated'} sessions",
        f"{ours / count * 1e3:.2f} ms each; a worse optimum in {worse}",
        f"cpm-toolbox, 10 starts: {peer / count * 1e3:.0f} ms ({peer / ours:.0f}×); "
        f"a worse optimum in {(peer_nll > nll + 0.01).sum()}",
        "20×, no worse",
        peer / ours >= 20 and not worse,
    )


def numpy_cost(steps):
    """The perseverance model's negative log posterior, with no Python loop over the steps."""
    chosen, free = np.where(steps == 3, 1, steps), steps != 3
    done = chosen == np.arange(3)[:, None]
    before, outcomes = done.cumsum(axis=1) - done, 1.0 * (steps[done[1]] == 3)
    mean, sd = np.delete(ratio.PRIOR_MEAN, 1), np.delete(ratio.PRIOR_SD, 1)

    def cost(x):
        alpha, beta, q0, tau, phi = math.exp(x[0]), x[1], x[2:5, None], x[5], x[6:, None]
        values = q0 * (1 - alpha) ** before
        values[1] += lfilter([0, alpha], [1, alpha - 1], np.append(outcomes, 0))[before[1]]
        logits = beta * values + phi * lfilter([0, tau], [1, tau - 1], done)
        logits -= logits.max(axis=0)
        nll = np.log(np.exp(logits).sum(axis=0)) - (logits * done).sum(axis=0)
        return nll[free].sum() + (((x - mean) / sd) ** 2).sum() / 2

    return cost


def scipy_map(steps):
    cost, limits = numpy_cost(steps), np.delete(np.c_[ratio.LOW, ratio.HIGH], 1, axis=0)
    guesses = ((3e-4, 0.7, 0.5), (3e-4, 0.1, -0.3), (0.02, 0.4, 0.5))
    starts = [[math.log(alpha), 5, q, q, q, tau, 0, 0, 0] for alpha, tau, q in guesses]
    return min(minimize(cost, x, method="L-BFGS-B", bounds=limits).fun for x in starts)


def ratio_fit():
    sessions = [simulate_session("perseverance", 1109, np.random.default_rng(n)) for n in range(8)]
    ours = peer = worse = 0
    for _, (steps,) in sessions:
        seconds, found = timed(ratio.posterior, steps, repeats=3)
        peer_seconds, peer_cost = timed(scipy_map, steps)
        ours, peer = ours + seconds / len(sessions), peer + peer_seconds / len(sessions)
        worse += (
            numpy_cost(steps)(np.delete(ratio.as_slots(found.parameters), 1)) > peer_cost + 0.01
        )
    return Result(
        "`perseverance` MAP fit, 1,109 choices",
        f"{ours * 1e3:.1f} ms; a worse optimum in {worse} of {len(sessions)}",
        f"vectorised NumPy with SciPy, the same starts: {peer * 1e3:.0f} ms ({peer / ours:.0f}×)",
        "100×",
        peer / ours >= 100 and not worse,
    )


def numpy_sweep():
    """The paper's grid, in blocks that fit the processor's cache, in single precision."""
    random, rates, means = np.random.default_rng(0), np.linspace(0, 1, 51, dtype="f"), []
    grid = np.stack(np.meshgrid(rates, rates, np.arange(-1, 4, dtype="f") / 4)).reshape(3, -1)
    for points in np.array_split(grid, 51, axis=1):
        win, loss, stickiness = points.repeat(50, axis=1)
        size = len(win)
        left, right, last = np.full(size, 0.5, "f"), np.full(size, 0.5, "f"), np.zeros(size, "f")
        streak, reversals, rewards, stays, switches = np.zeros((5, size), np.uint8)
        high, went, paid = random.random(size) < 0.5, np.zeros(size, bool), np.zeros(size, bool)
        for trial in range(200):
            p = 1 / (1 + np.exp(1.686 * (left - right) - stickiness * last))
            went, before = random.random(size, "f") < p, went
            if trial:
                stays += paid & (went == before)
                switches += ~paid & (went != before)
            good = went == high
            paid = random.random(size, "f") < 0.2 + np.float32(0.6) * good
            rate = loss + paid * (win - loss)
            right += went * rate * (paid - right)
            left += ~went * rate * (paid - left)
            streak = (streak + 1) * good
            swap = streak == 8
            streak, high, last = streak * ~swap, high ^ swap, went * np.float32(2) - 1
            reversals += swap
            rewards += paid
        means.append(
            [x.reshape(-1, 50).mean(axis=1) for x in (reversals, rewards, stays, switches)]
        )
    return np.concatenate(means, axis=1)


def sweep_memory():
    """The peak of a whole `rig sweep` process, in MB."""
    import psutil

    with tempfile.TemporaryDirectory() as out:
        code = "from rig.cli.main import main; main()"
        process = psutil.Popen(
            [sys.executable, "-c", code, "sweep", "--out", out], stdout=subprocess.DEVNULL
        )
        peak = 0
        while process.poll() is None:
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))
            time.sleep(0.02)
    return peak / 1e6


def paper_sweep():
    sweep(runs=1, trials=2)
    (ours, table), (peer, means) = timed(sweep, repeats=2), timed(numpy_sweep, repeats=2)
    assert abs(table.reversals.mean() - means[0].mean()) < 0.02
    memory = sweep_memory()
    return Result(
        "The sweep of 650,250 sessions",
        f"{ours:.2f} s on {os.cpu_count()} cores; the command peaks at {memory:.0f} MB",
        f"vectorised NumPy, on one: {peer:.2f} s ({peer / ours:.1f}×)",
        "3×, under 1 GB",
        peer / ours >= 3 and memory < 1000,
    )


def fit_table(sessions, trials):
    right, won, _ = reversal_runs("rw3", RAT, trials, sessions, np.random.default_rng(0))
    columns = {"session": np.arange(sessions).repeat(trials)}
    columns |= {"choice": np.where(right.T.ravel(), "right", "left"), "rewarded": won.T.ravel()}
    with tempfile.TemporaryDirectory() as folder:
        pd.DataFrame(columns).to_csv(table := Path(folder, "trials.csv"), index=False)
        return timed(fit_paths, table, repeats=2)[0]


def fit_mice(choices):
    mice = [simulate_session("perseverance", choices, np.random.default_rng(n)) for n in range(10)]
    return sum(timed(ratio.fit, *data)[0] for _, data in mice)


def growth():
    fit_table(1, 50)
    pairs = {
        "sessions of a table (5 to 50)": (fit_table(5, 240), fit_table(50, 240)),
        "two-choice trials (500 to 5,000)": (fit_table(3, 500), fit_table(3, 5000)),
        "ratio steps (1,000 to 10,000)": (fit_mice(1000), fit_mice(10_000)),
    }
    return [
        Result(
            f"Fitting ten times the {what}", f"{b / a:.1f}× as long", "", "12× at most", b <= 12 * a
        )
        for what, (a, b) in pairs.items()
    ]


def measure() -> list[Result]:
    return [rw3_fit(), ratio_fit(), paper_sweep(), *growth()]


if __name__ == "__main__":
    show(measure())
