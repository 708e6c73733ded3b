"""From a model to lists of items. Evaluation and serving both come through here."""

from typing import Any

import torch
from recbole.data.interaction import Interaction
from torch import Tensor, nn

from recbole_social.errors import Diverged
from recbole_social.kernels.sparse import Csr
from recbole_social.kernels.topk import Lists, VectorIndex, top_k

SCORES_PER_BLOCK = 1 << 22
PAIRS_PER_CALL = 1 << 13


class VectorScoring(nn.Module):
    """RecBole's scoring methods for a model whose score is a user's vector times an item's."""

    USER_ID: str
    ITEM_ID: str
    _embeddings: tuple[Tensor, Tensor] | None = None
    _index: VectorIndex | None = None

    def compute_embeddings(self) -> tuple[Tensor, Tensor]:
        """The final vectors of all users and all items, with RecBole's padding row 0."""
        raise NotImplementedError

    def embeddings(self) -> tuple[Tensor, Tensor]:
        """`compute_embeddings`, kept until the model is trained or loaded again."""
        if self._embeddings is None or self.training:
            self.forget()
            with torch.no_grad():
                users, items = self.compute_embeddings()
            self._embeddings = checked(users.detach()), checked(items.detach())
        return self._embeddings

    def forget(self) -> None:
        """Drop whatever was worked out from the weights."""
        self._embeddings = self._index = None

    def train(self, mode: bool = True) -> Any:
        if mode or self.training:
            self.forget()
        return super().train(mode)

    def _load_from_state_dict(self, *args: Any, **kwargs: Any) -> None:
        self.forget()
        super()._load_from_state_dict(*args, **kwargs)

    def predict(self, interaction: Interaction) -> Tensor:
        users, items = self.embeddings()
        return (users[interaction[self.USER_ID]] * items[interaction[self.ITEM_ID]]).sum(dim=1)

    def full_sort_predict(self, interaction: Interaction) -> Tensor:
        users, items = self.embeddings()
        return (users[interaction[self.USER_ID]] @ items.T).flatten()

    def top_items(self, users: Tensor, k: int, excluded: Csr, allowed: Tensor | None) -> Lists:
        user_vectors, items = self.embeddings()
        if self._index is None:
            self._index = VectorIndex(items, torch.arange(1, len(items)))
        index = self._index if allowed is None else VectorIndex(items, allowed)
        return index.search(user_vectors[users], k, excluded)


@torch.no_grad()
def top_items(
    model: Any, users: Tensor, k: int, excluded: Csr, allowed: Tensor | None = None
) -> Lists:
    """The k best items for each user, by any RecBole general model.

    Args:
        excluded: Row r holds the items that `users[r]` must not get.
        allowed: The distinct items to choose from; all by default.
    """
    if model.training:
        model.eval()
    if hasattr(model, "top_items"):
        return model.top_items(users, k, excluded, allowed)
    allowed = torch.arange(1, model.n_items) if allowed is None else allowed
    # RecBole's neural models hold a vector for every (user, item) pair that they score.
    step = max(1, SCORES_PER_BLOCK // model.n_items // getattr(model, "pair_width", 16))
    blocks = torch.arange(len(users)).split(step)
    return Lists.joined(
        [top_k(_all_scores(model, users[rows]), k, excluded.rows(rows), allowed) for rows in blocks]
    )


def checked(values: Tensor) -> Tensor:
    """NaN scores would still give plausible metrics, so they stop the run."""
    if values.numel() and not torch.stack(values.aminmax()).isfinite().all():
        raise Diverged("The model's scores are NaN or infinite.")
    return values


def _all_scores(model: Any, users: Tensor) -> Tensor:
    users = users.to(model.device)
    try:
        scores = model.full_sort_predict(Interaction({model.USER_ID: users}))
    except NotImplementedError:
        pairs = torch.cartesian_prod(users, torch.arange(model.n_items, device=users.device))
        batches = (
            Interaction({model.USER_ID: batch[:, 0], model.ITEM_ID: batch[:, 1]})
            for batch in pairs.split(PAIRS_PER_CALL)
        )
        scores = torch.cat([model.predict(batch).reshape(-1) for batch in batches])
    scores = scores.reshape(len(users), model.n_items)
    checked(scores[:, 1:])
    return scores
