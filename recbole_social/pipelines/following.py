"""Under `torchrun`, process 0 leads a run, and the others join each training that it calls.

Only the leader touches the run folder, so machines need no shared disk.
"""

import json
from dataclasses import asdict
from typing import Any

import safetensors.torch

from recbole_social import launch
from recbole_social.data.split import Snapshot, Split
from recbole_social.errors import UserError
from recbole_social.kernels import processes
from recbole_social.pipelines import fitting
from recbole_social.runs.files import on_cpu
from recbole_social.runs.folder import Manifest
from recbole_social.settings.config import Config


def check_divisible(config: Config) -> None:
    model_class = getattr(config.model_class, "FirstStage", config.model_class)
    if launch.number("WORLD_SIZE", 1) > 1 and not hasattr(model_class, "own_rows"):
        raise UserError(
            f"{config['model']} trains in one process only. Under torchrun, take GNNSR_MAM, "
            "SSN_GATNE-T, one of their ablations, GATNE-I, LightGCN or a ranker."
        )


def check_alone(verb: str) -> None:
    if launch.number("WORLD_SIZE", 1) > 1:
        raise UserError(f"Start `{verb}` without torchrun. Only `train` uses several processes.")


def agree_on(manifest: Manifest) -> None:
    """Each process reads its own copy of the data and the settings; they must be the leader's."""
    leaders = Manifest(**_from_leader(asdict(manifest)))
    if differences := leaders.differences(manifest):
        raise UserError(
            f"Process {processes.rank()} differs from process 0, where {'; '.join(differences)}."
        )


def call_to_train(config: Config, checkpoint: Snapshot | None, *, is_refit: bool) -> None:
    if processes.is_joined():
        tensors, facts = checkpoint or ({}, None)
        _from_leader({"epochs": config["epochs"], "is_refit": is_refit, "checkpoint": facts})
        processes.bytes_from_leader(safetensors.torch.save(on_cpu(tensors)))


def dismiss(path: str, result: dict[str, Any]) -> None:
    _from_leader({"path": path, "result": result})


def follow(config: Config, split: Split) -> tuple[str, dict[str, Any]]:
    """Train whenever the leader does. Returns its run folder and result."""
    while "result" not in (call := _from_leader({})):
        tensors = safetensors.torch.load(processes.bytes_from_leader(b""))
        checkpoint = call["checkpoint"] and Snapshot(tensors, call["checkpoint"])
        quiet = config.changed(epochs=call["epochs"], show_progress=False)
        if call["is_refit"]:
            fitting.fit(quiet, split.everything(), None, checkpoint=checkpoint)
        else:
            valid = fitting.evaluation_of(config, split, "valid")
            fitting.fit(quiet, split.train, valid, checkpoint=checkpoint)
    return call["path"], call["result"]


def _from_leader(facts: dict[str, Any]) -> dict[str, Any]:
    return json.loads(processes.bytes_from_leader(json.dumps(facts).encode()))
