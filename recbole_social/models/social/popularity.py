"""The most popular items first."""

import torch
from recbole.utils import ModelType
from torch import Tensor

from recbole_social.models.scoring import VectorScoring
from recbole_social.models.social.base import SocialModel


class Pop(VectorScoring, SocialModel):
    """Counts the training rows. RecBole's own counts an item once a batch, negatives included."""

    type = ModelType.TRADITIONAL
    has_embeddings = False

    def compute_embeddings(self) -> tuple[Tensor, Tensor]:
        shares = self.item_degrees / self.item_degrees.max()
        return torch.ones(self.n_users, 1, device=self.device), shares[:, None]
