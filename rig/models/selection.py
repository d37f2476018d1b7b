"""Random-effects model selection (Rigoux et al. 2014, NeuroImage 84:971)."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import scipy  # which loads scipy.special only when it is used
from numpy.typing import NDArray

from rig.errors import BadInput


@dataclass(frozen=True)
class Selection:
    """Each series has a value for each model."""

    frequency: pd.Series  # the expected share of the population that follows it
    exceedance: pd.Series  # the probability that it is the commonest
    protected_exceedance: pd.Series  # the same, allowing that all may be equally common
    omnibus_risk: float  # the probability that all are equally common


def select_models(log_evidence: pd.DataFrame) -> Selection:
    """`log_evidence` has a row a subject and a column a model, such as -AIC/2."""
    evidence = log_evidence.to_numpy(float)
    subjects, models = evidence.shape
    if subjects < 1 or models < 2 or not np.isfinite(evidence).all():
        raise BadInput("model selection needs two models or more, and evidence in every cell")
    counts = np.ones(models)  # the Dirichlet prior
    for _ in range(10_000):
        expected_log = scipy.special.digamma(counts) - scipy.special.digamma(counts.sum())
        membership = scipy.special.softmax(evidence + expected_log, axis=1)
        previous, counts = counts, 1 + membership.sum(axis=0)
        if np.abs(counts - previous).max() < 1e-9:
            break
    # At the fixed point the terms in the expected log frequencies cancel.
    free_energy = (
        (membership * evidence + scipy.special.entr(membership)).sum()
        + scipy.special.gammaln(models)
        + scipy.special.gammaln(counts).sum()
        - scipy.special.gammaln(counts.sum())
    )
    all_equal = (scipy.special.logsumexp(evidence, axis=1) - np.log(models)).sum()
    risk = float(scipy.special.expit(all_equal - free_energy))
    exceedance = pd.Series(_exceedance(counts), log_evidence.columns)
    frequency = pd.Series(counts / counts.sum(), log_evidence.columns)
    return Selection(frequency, exceedance, exceedance * (1 - risk) + risk / models, risk)


def _exceedance(counts: NDArray[np.float64]) -> NDArray[np.float64]:
    """A Dirichlet's largest share is the largest of independent gamma variables."""
    least, most = scipy.special.gammaincinv(counts.max(), [1e-12, 1 - 1e-12])
    below = scipy.special.gammainc(counts[:, None], np.linspace(least, most, 4001))
    middle = np.maximum((below[:, 1:] + below[:, :-1]) / 2, 1e-300)
    wins = (np.diff(below) * middle.prod(axis=0) / middle).sum(axis=1)
    return wins / wins.sum()
