"""From a run folder to the object that serves it."""

from os import PathLike

from recbole_social.pipelines.saved import SavedRun
from recbole_social.serving.base import Recommender
from recbole_social.serving.links import LinkRecommender
from recbole_social.serving.social import ItemRecommender


def load(run: str | PathLike[str]) -> Recommender:
    """Open a run folder for `recommend`, `explain`, `similar`, `embeddings` and `export`."""
    saved = SavedRun(run)
    return ItemRecommender(saved) if saved.manifest.family == "social" else LinkRecommender(saved)
