"""The types and ranges of settings. Their default values are in `properties/`."""

from __future__ import annotations

from typing import Annotated, Any, Literal, TypeVar

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationError,
)

from recbole_social.errors import UserError

LARGEST_K = 1000

_Self = TypeVar("_Self", bound="Settings")
Share = Annotated[float, Field(ge=0, lt=1)]
Seed = Annotated[int, Field(ge=0, lt=2**32)]
ANY_CASE = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)


def _as_list(value: Any) -> Any:
    if isinstance(value, str):
        return [word.strip() for word in value.split(",")]
    return value if isinstance(value, list | tuple) else [value]


ONE_OR_MANY = BeforeValidator(_as_list)


class Settings(BaseModel):
    """A typed view of the keys that one part of the program reads."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, protected_namespaces=())

    @classmethod
    def of(cls: type[_Self], config: Any) -> _Self:
        """Read from a RecBole `Config` or a dictionary; a bad value is a `UserError`."""
        try:
            return cls(**{key: config[key] for key in cls.model_fields if key in config})
        except ValidationError as error:
            first = error.errors()[0]
            key, problem = ".".join(map(str, first["loc"])), first["msg"].split("error, ")[-1]
            given = f" {key}" if first["type"] == "missing" else f" {key}={first['input']!r}"
            raise UserError(f"Bad setting{given if key else ''}: {problem}.") from None


class NegativeSampling(Settings, extra="forbid"):
    distribution: Literal["uniform", "popularity"] | None
    sample_num: PositiveInt = 1
    alpha: float = 1.0
    dynamic: bool = False
    candidate_num: NonNegativeInt = 0


class RunSettings(Settings):
    """What every run reads, whatever its model."""

    seed: Seed
    split_seed: Seed
    data_path: str
    checkpoint_dir: str
    use_gpu: bool
    show_progress: bool
    epochs: NonNegativeInt
    train_batch_size: PositiveInt
    steps_per_epoch: PositiveInt | None
    learner: Annotated[Literal["adam", "adamw", "adagrad", "momentum", "rmsprop", "sgd"], ANY_CASE]
    learning_rate: PositiveFloat
    weight_decay: NonNegativeFloat
    clip_grad_norm: dict[Literal["max_norm", "norm_type"], PositiveFloat] | None
    train_neg_sample_args: NegativeSampling | None
    eval_step: NonNegativeInt
    stopping_step: NonNegativeInt
    eval_args: dict[Literal["split", "group_by", "order", "mode"], Any]
    metrics: Annotated[list[str], ONE_OR_MANY, Field(min_length=1)]
    topk: Annotated[
        list[Annotated[int, Field(ge=1, le=LARGEST_K)]], ONE_OR_MANY, Field(min_length=1)
    ]
    valid_metric: str
    metric_decimal_place: PositiveInt
    eval_batch_size: PositiveInt
    max_eval_users: PositiveInt
    checkpoint_seconds: NonNegativeFloat
