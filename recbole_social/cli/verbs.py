"""One function for each verb. Its docstring is its help."""

import sys
from typing import Any

import recbole_social
from recbole_social.cli import printing


def train(**options: Any) -> None:
    """Train a model, print its figures and write its run folder."""
    result = recbole_social.train(**options)
    printing.figures(result)
    print(f"The run is in {result.path}", file=sys.stderr)


def evaluate(run: str) -> None:
    """Compute a saved model's figures again."""
    printing.figures(recbole_social.evaluate(run))


def models() -> None:
    """List the models."""
    print("\n".join(recbole_social.model_names()))
