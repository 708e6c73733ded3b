"""LightGCN (He et al., SIGIR 2020)."""

import torch
from pydantic import Field, PositiveInt
from torch import Tensor

from recbole_social.data.social import SocialDataset
from recbole_social.kernels.sparse import Csr
from recbole_social.layers.propagation import LayerMean, bipartite_graph
from recbole_social.models.social.base import EmbeddingModel, EmbeddingSettings, Encoded
from recbole_social.settings.config import Config
from recbole_social.settings.schema import Share


class LightGCNSettings(EmbeddingSettings):
    n_layers: PositiveInt
    first_layer: int = Field(ge=0, le=1)
    rating_weights: bool
    edge_dropout: Share


class LightGCN(EmbeddingModel):
    """With `--preset=paper`, its loss and gradients equal those of RecBole's own."""

    Settings = LightGCNSettings

    def __init__(self, config: Config, dataset: SocialDataset) -> None:
        super().__init__(config, dataset)
        if not self.settings.rating_weights:
            self.ratings = self.ratings.with_values(torch.ones_like(self.ratings.values))
        self.graph = bipartite_graph(self.ratings)
        self.layers = LayerMean(self.settings.n_layers, self.settings.first_layer)
        # The graph lists the users' edges, then the same edges in the items' order.
        self._mirror = self.ratings.indices.argsort(stable=True)

    def encode(self, users: Tensor, items: Tensor) -> Encoded:
        (users, items), initial = self.propagate(users, items + self.n_users)
        return Encoded(users, items, *initial)

    def propagate(self, *groups: Tensor) -> tuple[list[Tensor], list[Tensor]]:
        """The layer mean, and layer 0, of each group of nodes."""
        nodes, positions = torch.cat(groups).unique(return_inverse=True)
        mean, initial = self.layers(self._step_graph(), self.first_layer_table(), nodes)
        sizes = [len(group) for group in groups]
        means, initials = (rows.index_select(0, positions).split(sizes) for rows in (mean, initial))
        return list(means), list(initials)

    def first_layer_table(self) -> Tensor:
        return self.table

    def _step_graph(self) -> Csr:
        dropout = self.settings.edge_dropout
        if not (self.training and dropout and torch.is_grad_enabled()):
            return self.graph
        kept = (torch.rand(len(self._mirror), device=self.device) >= dropout) / (1 - dropout)
        return self.graph.with_values(self.graph.values * torch.cat([kept, kept[self._mirror]]))
