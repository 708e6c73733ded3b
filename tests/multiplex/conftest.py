import itertools

import pytest

import recbole_social

HEADERS = {
    "edge": "edge_type:token source_id:token target_id:token",
    "node": "node_id:token node_type:token features:float_seq",
}
SMALL = {"embedding_size": 16, "edge_embedding_size": 4, "n_negatives": 32, "show_progress": False}


@pytest.fixture
def write_graph(tmp_path):
    """Write the data set `toy`. Keys are suffixes, with `_` for a dot; values are rows."""

    def write(**files):
        (tmp_path / "toy").mkdir(exist_ok=True)
        for suffix, rows in files.items():
            header = HEADERS[suffix[-4:]].split()
            header += ["label:float"] * suffix.startswith(("valid", "test"))
            lines = ["\t".join(map(str, row)) + "\n" for row in [header, *rows]]
            (tmp_path / "toy" / f"toy.{suffix.replace('_', '.')}").write_text("".join(lines))

    return write


@pytest.fixture
def configure(tmp_path):
    def configured(model="SSN_GATNE-T", dataset="toy", **settings):
        return recbole_social.configure(
            model, dataset, data_path=tmp_path, **SMALL | {"use_gpu": False} | settings
        )

    return configured


@pytest.fixture
def train(tmp_path):
    folders = (tmp_path / f"run-{number}" for number in itertools.count())

    def trained(model="SSN_GATNE-T", dataset="demo-multiplex", **settings):
        quick = {"epochs": 2, "steps_per_epoch": 20, "output_dir": next(folders)}
        return recbole_social.train(model, dataset, data_path=tmp_path, **SMALL | quick | settings)

    return trained
