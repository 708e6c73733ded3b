"""Between users' own ids and row numbers."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor

from recbole_social.errors import UserError, unknown

Ids = str | int | Iterable[Any]
MOST_IDS_NAMED = 5


def as_texts(ids: Ids | None) -> list[str]:
    """One id, or several. Ids are text, so the number 7 means `7`."""
    if ids is None:
        return []
    return (
        [str(one) for one in ids]
        if isinstance(ids, Iterable) and not isinstance(ids, str)
        else [str(ids)]
    )


class Vocabulary:
    """The ids of one kind. Row 0 is RecBole's padding, which no id reaches."""

    def __init__(self, kind: str, tokens: np.ndarray, rows: Mapping[str, int]) -> None:
        self.kind, self.tokens, self._rows = kind, tokens, rows

    def __len__(self) -> int:
        return len(self.tokens)

    def __contains__(self, text: str) -> bool:
        return bool(self._rows.get(text))

    def all_rows(self) -> Tensor:
        return torch.arange(1, len(self))

    def rows(self, ids: Ids | None, advice: str = "") -> Tensor:
        texts = as_texts(ids)
        if missing := [text for text in texts if text not in self]:
            named = ", ".join(map(repr, missing[:MOST_IDS_NAMED]))
            more = len(missing) - MOST_IDS_NAMED
            named += f" and {more} more" if more > 0 else ""
            raise UserError(f"Unknown {self.kind} {named}. {advice}".strip())
        return torch.tensor([self._rows[text] for text in texts], dtype=torch.long)

    def known_rows(self, ids: Ids) -> tuple[Tensor, int]:
        """The distinct rows of the ids that are known, and how many ids are not."""
        rows = torch.tensor([self._rows.get(text, 0) for text in as_texts(ids)], dtype=torch.long)
        return rows[rows > 0].unique(), int((rows == 0).sum())


def number_of(kind: str, name: str | int, names: list[str]) -> int:
    """The place of an edge type or node type among its `names`."""
    if str(name) not in names:
        raise unknown(kind, str(name), names)
    return names.index(str(name))
