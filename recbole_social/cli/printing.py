"""Results as tables on standard output."""

from typing import Any

from tabulate import tabulate


def figures(result: Any) -> None:
    parts = result.valid, result.test
    names = dict.fromkeys(name for part in parts for name in part)
    rows = [[name, *(part.get(name) for part in parts)] for name in names]
    print(f"{result['model']} on {result['dataset']}, seed {result['seed']}")
    print(tabulate(rows, ["metric", "valid", "test"], floatfmt=".4f", missingval="-"))
