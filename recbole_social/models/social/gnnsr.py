"""GNNSR_MAM (Electronics 12(6):1477, 2023) and its ablations."""

from typing import Literal

import torch
from pydantic import NonNegativeInt, PositiveInt, model_validator
from torch import Tensor, nn

from recbole_social.data.social import SocialDataset
from recbole_social.layers.friends import SocialBranch
from recbole_social.models.social.base import Encoded
from recbole_social.models.social.lightgcn import LightGCN, LightGCNSettings
from recbole_social.settings.config import Config


class GNNSRSettings(LightGCNSettings):
    n_heads: NonNegativeInt
    n_aspects: PositiveInt
    social_input: Literal["initial", "propagated"]
    fusion: Literal["sum", "concat"]

    @model_validator(mode="after")
    def _heads_share_the_size(self) -> "GNNSRSettings":
        if self.n_heads and self.embedding_size % self.n_heads:
            raise ValueError("embedding_size must be a multiple of n_heads")
        return self


class GNNSR(LightGCN):
    """Rating-weighted propagation, plus what a user's friends add (Eq 20)."""

    Settings = GNNSRSettings
    needs_trust = True

    def __init__(self, config: Config, dataset: SocialDataset) -> None:
        super().__init__(config, dataset)
        size = self.settings.embedding_size
        self.social = SocialBranch(size, self.settings.n_heads, self.settings.n_aspects)
        if self.settings.fusion == "concat":
            self.projection = nn.Parameter(torch.eye(size).repeat(2, 1))

    def encode(self, users: Tensor, items: Tensor) -> Encoded:
        circles = self.trust.rows(users)
        mean, initial = self.propagate(users, items + self.n_users, circles.indices)
        own, _, friends = mean if self.settings.social_input == "propagated" else initial
        social = self.social(own, friends, circles.row_ids())
        return Encoded(self._fuse(mean[0], social), mean[1], *initial[:2])

    def _fuse(self, from_items: Tensor, from_friends: Tensor) -> Tensor:
        if self.settings.fusion == "sum":
            return from_items + from_friends
        return torch.cat([from_items, from_friends], dim=1) @ self.projection
