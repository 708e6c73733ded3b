"""From a run folder to the object that serves it."""

from os import PathLike

from recbole_social.pipelines.saved import SavedRun
from recbole_social.serving.base import Recommender
from recbole_social.serving.links import LinkRecommender
from recbole_social.serving.social import ItemRecommender


def load(run: str | PathLike[str], *, use_gpu: bool | None = None) -> Recommender:
    """Open a run folder for `recommend`, `explain`, `similar`, `embeddings` and `export`.

    Args:
        use_gpu: Whether to use a GPU if there is one; by default, as in training.
    """
    saved = SavedRun(run, use_gpu=use_gpu)
    return ItemRecommender(saved) if saved.manifest.family == "social" else LinkRecommender(saved)
