"""The layers of the social baselines SAMN and MHCN."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from recbole_social.kernels.segments import segment_softmax
from recbole_social.kernels.sparse import Csr
from recbole_social.kernels.sparse_products import as_matrix, product_at, strongest


class MemoryAttention(nn.Module):
    r"""SAMN's attention over aspects, then over friends (Chen et al., WSDM 2019).

    .. math::
        a = \mathrm{softmax}_t((\hat e_u \odot \hat e_f)^T K_t), \quad
        f = \sum_t a_t (e_f \odot M_t), \quad
        \beta = \mathrm{softmax}_f(h^T \mathrm{ReLU}(W_1 e_u + W_2 f + b))
    """

    def __init__(self, size: int, n_slots: int, attention_size: int) -> None:
        super().__init__()
        self.keys = nn.Parameter(0.1 * torch.randn(n_slots, size))
        self.memories = nn.Parameter(torch.ones(n_slots, size))
        self.from_user = nn.Linear(size, attention_size)
        self.from_friend = nn.Linear(size, attention_size, bias=False)
        self.output = nn.Linear(attention_size, 1, bias=False)

    def forward(self, users: Tensor, friends: Tensor, owners: Tensor) -> Tensor:
        """Each friend's term βf, shape (E, d); the arguments are as in `layers.friends`."""
        joint = functional.normalize(users).index_select(0, owners) * functional.normalize(friends)
        offers = friends * ((self.keys @ joint.T).softmax(dim=0).T @ self.memories)
        hidden = self.from_user(users).index_select(0, owners) + self.from_friend(offers)
        return segment_softmax(self.output(hidden.relu()), owners, len(users)) * offers


class SelfGate(nn.Linear):
    r""":math:`x \odot \sigma(Wx + b)`: one channel's view of a user in MHCN."""

    def __init__(self, size: int) -> None:
        super().__init__(size, size)

    def forward(self, vectors: Tensor) -> Tensor:
        return vectors * super().forward(vectors).sigmoid()


class ChannelAttention(nn.Module):
    r"""Mixes a user's channels :math:`p_c` by :math:`\mathrm{softmax}_c(a^T W p_c)`."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.matrix = nn.Parameter(nn.init.xavier_uniform_(torch.empty(size, size)))
        self.query = nn.Parameter(0.1 * torch.randn(size))

    def forward(self, channels: list[Tensor]) -> Tensor:
        direction = self.matrix @ self.query
        weights = torch.stack([channel @ direction for channel in channels]).softmax(dim=0)
        first, *others = (
            it * weight[:, None] for it, weight in zip(channels, weights, strict=True)
        )
        return sum(others, first)


def motif_channels(trust: Csr, ratings: Csr, most_neighbours: int) -> list[Csr]:
    """MHCN's social, joint and purchase hypergraphs (Yu et al., WWW 2021), with rows that add to 1.

    The social channel counts the triangles on each trust link. The paper's seven motifs are the
    seven ways to direct a triangle, so their sum needs no directions. The joint channel counts
    the items that linked users share. The purchase channel does so for the other pairs that share
    two or more, of which each user keeps the `most_neighbours` strongest.
    """
    links, raters = trust.symmetric(), ratings.transposed()
    shared = strongest(ratings, raters, most_neighbours, excluded=links)
    purchase = as_matrix(shared, links.n_columns)
    channels = [
        links.with_values(product_at(links, links, links)),
        links.with_values(product_at(ratings, raters, links)),
        purchase.with_values(purchase.values * (purchase.values > 1)),
    ]
    return [channel.without_zeros().row_normalised() for channel in channels]


def mutual_information_loss(users: Tensor, circles: Tensor) -> Tensor:
    """MHCN's self-supervision, as a mean over users.

    A user must fit their own circle (their row of the hypergraph times all users) better than
    another user does, who must beat a circle with shuffled numbers; a circle must fit the whole
    graph better than such a shuffled one.
    """

    def scrambled(vectors: Tensor) -> Tensor:
        rows, columns = (torch.randperm(size, device=vectors.device) for size in vectors.shape)
        return vectors.index_select(0, rows).index_select(1, columns)

    strangers = users.index_select(0, torch.randperm(len(users), device=users.device))
    own, other = (users * circles).sum(dim=1), (strangers * circles).sum(dim=1)
    noise = (users * scrambled(circles)).sum(dim=1)
    whole = (circles - scrambled(circles)) @ circles.mean(dim=0)
    margins = torch.stack([own - other, other - noise, whole])
    return functional.softplus(-margins).mean(dim=1).sum()
