"""The social models' speed on Epinions, beside unmodified RecBole in the same run.

    python benchmarks/social.py

RecBole's 3-layer LightGCN gets one real epoch and real evaluations, by its own Config, loaders and
Trainer. Exits with 1 if a target is missed.
"""

import contextlib
import itertools
import os
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from harness import Targets, options, timed_run
from recbole.config import Config
from recbole.data import create_dataset, data_preparation
from recbole.data.dataloader import FullSortEvalDataLoader
from recbole.model.general_recommender import NGCF, LightGCN
from recbole.trainer import Trainer
from tabulate import tabulate

import recbole_social
from recbole_social.pipelines import fitting
from recbole_social.training.social import social_trainer
from recbole_social.training.trainer import score

BATCH, TIMED_STEPS = 2048, 30
USERS_PER_STOCK_BATCH = [8, 32, 128]
STEPS = {
    "LightGCN, as RecBole's": ("LightGCN", {"preset": "paper"}),
    "LightGCN, defaults": ("LightGCN", {}),
    "GNNSR_MAM, defaults": ("GNNSR_MAM", {}),
    "GNNSR_MAM, paper preset": ("GNNSR_MAM", {"preset": "paper"}),
    "NGCF, as RecBole's": ("NGCF", {"preset": "paper"}),
}


def seconds_of(work: Callable[[], Any]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def stock_seconds(data_path: Path) -> dict[str, float]:
    settings = {
        "data_path": str(data_path),
        "eval_args": {"split": {"RS": [0.7, 0.2, 0.1]}},
        "metrics": ["Recall", "NDCG"],
        "topk": [10, 30, 50],
        "valid_metric": "NDCG@10",
        "n_layers": 3,
        "gpu_id": "",
    }
    config = Config("LightGCN", "epinions", config_dict=settings)
    train, _, test = data_preparation(config, create_dataset(config))
    trainer = Trainer(config, LightGCN(config, train.dataset))
    seconds = {"epoch": seconds_of(lambda: trainer._train_epoch(train, 0))}
    seconds["step"] = seconds["epoch"] / len(train)
    seconds["evaluation"] = seconds_of(lambda: trainer.evaluate(test, load_best_model=False))

    def batched_evaluation(n_users: int) -> float:
        config["eval_batch_size"] = n_users * train.dataset.item_num
        loader = FullSortEvalDataLoader(config, test.dataset, test._sampler)
        return seconds_of(lambda: trainer.evaluate(loader, load_best_model=False))

    seconds["evaluation at its best batch"] = min(map(batched_evaluation, USERS_PER_STOCK_BATCH))
    config = Config("NGCF", "epinions", config_dict=settings)
    trainer, batches = (
        Trainer(config, NGCF(config, train.dataset)),
        list(itertools.islice(train, 5)),
    )
    trainer._train_epoch(batches[:1], 0)
    seconds["NGCF step"] = seconds_of(lambda: trainer._train_epoch(batches, 0)) / len(batches)
    return seconds


def step_seconds(config: Any, split: Any) -> float:
    """With the loader's share, as in RecBole's figure."""
    trainer = social_trainer(config, fitting.build_model(config, split.train))
    batches, n_steps = (
        iter(trainer.loader(split.train)),
        5 if config["model"] == "NGCF" else TIMED_STEPS,
    )
    trainer.step(next(batches))
    return seconds_of(lambda: [trainer.step(next(batches)) for _ in range(n_steps)]) / n_steps


def evaluation_seconds(config: Any, split: Any) -> float:
    """After one epoch, as for RecBole's, and with the propagation."""
    model, _ = fitting.fit(config.changed(epochs=1), split.train, None)
    test = fitting.evaluation_of(config, split, "test")
    return seconds_of(lambda: score(config, model, test))


def main() -> int:
    data_path = options(__doc__).parse_args().data_path.resolve()
    del sys.argv[1:]  # RecBole's Config would read them.
    common = {"dataset": "epinions", "data_path": data_path, "use_gpu": False}
    recbole_social.prepare("epinions", data_path=data_path)
    timed_run(model="GNNSR_MAM", dataset="demo-social", epochs=3)  # Compiles the kernels.
    run = timed_run(model="GNNSR_MAM", **common)

    splits, ours = fitting.Splits(), {}
    for label, (model, settings) in STEPS.items():
        config = recbole_social.configure(model, train_batch_size=BATCH, **common, **settings)
        ours[f"step: {label}"] = step_seconds(config, splits.read(config))
    config = recbole_social.configure("LightGCN", **common)
    ours["evaluation"] = evaluation_seconds(config, splits.read(config))
    ours["whole GNNSR_MAM command"] = run["wall"]

    # RecBole's Trainer writes into the working directory.
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as stack:
        stack.callback(os.chdir, Path.cwd())
        os.chdir(folder)
        stock = stock_seconds(data_path)

    rows = [[f"RecBole {name}", value] for name, value in stock.items()]
    print(tabulate([*rows, *ours.items()], ["", "seconds"], "github", ".3f"))
    print(
        f"\nThe command ran {run['epochs']} epochs, to a test NDCG@10 of {run['test']['ndcg@10']}."
    )
    targets = Targets()
    allowed = stock["epoch"] + stock["evaluation"]
    targets.at_most("whole command / RecBole's epoch and evaluation", run["wall"] / allowed, 1)
    targets.at_most("peak GiB", run["gib"], 4)
    targets.at_least("test NDCG@10", run["test"]["ndcg@10"], 0.021)
    for label in list(STEPS)[:4]:
        speed_up = stock["step"] / ours[f"step: {label}"]
        targets.at_least(f"step speed-up: {label}", speed_up, 7 if "Light" in label else 5)
    for name, bound in (("evaluation", 8), ("evaluation at its best batch", 2)):
        targets.at_least(f"speed-up over {name}", stock[name] / ours["evaluation"], bound)
    return targets.report()


if __name__ == "__main__":
    sys.exit(main())
