"""Time every verb, model and main kernel, beside the peers.

    python benchmarks/everything.py [--parts race scale ...] [--resume] [--use_gpu]

Needs the `benchmarks` extra. Exits with 1 if a target is missed.
"""

import sys
from argparse import Namespace

import commands
import kernels
import race
import scale
import social
from harness import Targets, timing_options

PARTS = {part.__name__: part for part in (social, race, scale, kernels, commands)}


def measure(arguments: Namespace, targets: Targets) -> None:
    for name in arguments.parts:
        PARTS[name].measure(arguments, targets)


if __name__ == "__main__":
    parser = race.add_options(commands.add_options(timing_options(__doc__)))
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    sys.exit(Targets.of(measure, parser))
