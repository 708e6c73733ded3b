"""RecBole's own models, with a faster product or a fault put right."""

import torch
from recbole.model.general_recommender import bpr, ngcf
from recbole.model.layers import BiGNNLayer
from torch import Tensor, nn

from recbole_social.data.social import SocialDataset
from recbole_social.kernels.sparse import Csr
from recbole_social.layers.propagation import bipartite_graph
from recbole_social.models.scoring import VectorScoring
from recbole_social.settings.config import Config


class _StockVectors(VectorScoring):
    def __init__(self, config: Config, dataset: SocialDataset) -> None:
        super().__init__(config, dataset)
        self.strangers = (dataset.ratings().degrees() == 0).to(self.device)


class BPR(_StockVectors, bpr.BPR):
    user_embedding: nn.Embedding
    item_embedding: nn.Embedding

    def compute_embeddings(self) -> tuple[Tensor, Tensor]:
        return self.user_embedding.weight, self.item_embedding.weight


class NGCF(_StockVectors, ngcf.NGCF):
    """The same parameters, losses and gradients as RecBole's, on our sparse product."""

    GNNlayers: nn.ModuleList

    def __init__(self, config: Config, dataset: SocialDataset) -> None:
        super().__init__(config, dataset)
        self.sparse_dropout = _EntryDropout(config["node_dropout"])
        for layer in self.GNNlayers:
            layer.__class__ = _Layer

    def get_norm_adj_mat(self) -> Csr:
        return bipartite_graph(Csr.from_scipy(self.interaction_matrix))

    def get_eye_mat(self) -> Tensor:
        return torch.empty(0)  # RecBole builds it and never reads it.

    def compute_embeddings(self) -> tuple[Tensor, Tensor]:
        return self.forward()


class _EntryDropout(nn.Dropout):
    def forward(self, graph: Csr) -> Csr:  # type: ignore[override]
        return graph.with_values(super().forward(graph.values))


class _Layer(BiGNNLayer):
    def forward(self, graph: Csr, _: Tensor, features: Tensor) -> Tensor:
        neighbours = graph @ features
        return self.linear(features + neighbours) + self.interActTransform(neighbours * features)
