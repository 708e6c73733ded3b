"""What the benchmarks share: their options, running the real command, and the table of targets."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from tabulate import tabulate

COMMAND = [sys.executable, str(Path(__file__).parents[1] / "run_recbole_social.py")]


def options(description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--data_path", type=Path, default=Path("dataset"))
    parser.add_argument(
        "--output_dir",
        type=Path,
        default=Path("runs/benchmarks"),
        help="runs whose time does not matter are kept here, and not made twice",
    )
    return parser


def timed_command(*arguments: str) -> dict[str, float]:
    """One command's time from start to exit, its CPU time and its peak memory."""
    started = time.perf_counter()
    process = subprocess.Popen([*COMMAND, *arguments], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    wall = time.perf_counter() - started
    if status:
        sys.exit(f"The command failed: {' '.join(arguments)}")
    gib = usage.ru_maxrss / (2**30 if sys.platform == "darwin" else 2**20)
    return {"wall": wall, "cpu": usage.ru_utime + usage.ru_stime, "gib": gib}


def timed_run(**settings: Any) -> dict[str, Any]:
    """The `result.json` of a new run on the CPU, with the costs of its command."""
    with tempfile.TemporaryDirectory() as folder:
        settings = {"output_dir": folder, "use_gpu": False, "show_progress": False} | settings
        costs = timed_command(*(f"--{key}={value}" for key, value in settings.items()))
        return json.loads(Path(settings["output_dir"], "result.json").read_text()) | costs


class Targets:
    def __init__(self) -> None:
        self.rows: list[list[Any]] = []

    def at_least(self, label: str, value: float, bound: float) -> None:
        self.rows.append([label, f"{value:,.4f}", f">= {bound:,}", value >= bound])

    def at_most(self, label: str, value: float, bound: float) -> None:
        self.rows.append([label, f"{value:,.4f}", f"<= {bound:,}", value <= bound])

    def report(self) -> int:
        """Print the table, and return the exit status: 1 if a target is missed."""
        print(f"\n{tabulate(self.rows, ['target', 'measured', 'bound', 'met'], 'github')}")
        return 0 if all(row[-1] for row in self.rows) else 1
