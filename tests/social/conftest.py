import pytest

import recbole_social
from recbole_social.pipelines import fitting


@pytest.fixture
def build():
    """The config, split and untrained model of a run."""

    def built(model="GNNSR_MAM", dataset="demo-social", **settings):
        settings = {"show_progress": False, "use_gpu": False} | settings
        config = recbole_social.configure(model, dataset, **settings)
        split = fitting.Splits().read(config)
        return config, split, fitting.build_model(config, split.train)

    return built
