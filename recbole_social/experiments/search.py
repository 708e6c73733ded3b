"""RecBole's `HyperTuning`, made seeded, complete and quiet."""

import contextlib
import io
import math
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from hyperopt import fmin
from recbole.trainer.hyper_tuning import HyperTuning, exhaustive_search

from recbole_social.errors import UserError, unknown
from recbole_social.experiments.space import Dimension
from recbole_social.settings.values import Values

ALGORITHMS = ("exhaustive", "random", "bayes")
DEFAULT_EVALS = 50


class Search(HyperTuning):
    """The same seed and scores give the same trials, which is how a stopped search goes on."""

    def __init__(
        self,
        objective: Callable[[Values], dict[str, Any]],
        space: list[Dimension],
        algo: str,
        max_evals: int | None,
        seed: int,
    ) -> None:
        if algo not in ALGORITHMS:
            raise unknown("algo", str(algo), ALGORITHMS)
        if max_evals is not None and not (type(max_evals) is int and max_evals > 0):
            raise UserError(f"Bad setting max_evals={max_evals!r}: it must be 1 or more.")
        self.seed, is_grid = seed, algo == "exhaustive"

        def on_drawn(drawn: Values, _config_files: None) -> dict[str, Any]:
            with contextlib.redirect_stdout(sys.stderr):
                return objective({it.key: it.value(drawn[it.key]) for it in space})

        expressions = {it.key: it.expression(as_grid=is_grid) for it in space}
        super().__init__(on_drawn, expressions, algo=algo, max_evals=max_evals or DEFAULT_EVALS)
        if is_grid:
            self.max_evals: int = min(int(self.max_evals), max_evals or sys.maxsize)
            # RecBole draws the grid at random and gives up after 1,000 repeats, before its end.
            self.algo = partial(exhaustive_search, nbMaxSucessiveFailures=math.inf)

    def trial(self, params: Values) -> dict[str, Any]:
        with contextlib.redirect_stdout(io.StringIO()):
            return super().trial(params)

    def run(self) -> None:
        """Without RecBole's early stop, which ends even a grid after ten trials with no gain."""
        generator = np.random.RandomState(self.seed)
        fmin(self.trial, self.space, self.algo, self.max_evals, rstate=generator, verbose=False)
