"""Run folders of every released format must keep opening whole. Never write these again."""

from pathlib import Path

import pytest

import recbole_social

FOLDER = Path(__file__).parent
FIRST_OF_U0 = {
    "format-1/social": {"i15": 1.099525, "i12": 1.065195, "i0": 0.506160},
    "format-1/multiplex": {"i9": 0.976649, "u12": 0.966966, "u21": 0.940787},
}


@pytest.mark.parametrize("name", FIRST_OF_U0)
def test_it_gives_the_figures_and_lists_that_it_gave(name):
    served = recbole_social.load(FOLDER / name)
    assert recbole_social.evaluate(FOLDER / name).test == pytest.approx(
        served.result.test, abs=1e-5
    )
    rows = served.recommend("u0", 3).head(3)
    ids = rows["item_id" if "item_id" in rows else "target_id"]
    assert dict(zip(ids, rows["score"], strict=True)) == pytest.approx(FIRST_OF_U0[name], abs=1e-5)
