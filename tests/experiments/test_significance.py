import numpy as np
import pandas as pd
import pytest
from scipy import stats

from recbole_social.experiments.samples import count_groups
from recbole_social.experiments.significance import holm, paired_tests


def ordered(n_seeds):
    steps = np.arange(1.0, n_seeds + 1)
    return pd.DataFrame({"low": steps, "high": 3 * steps, "middle": 2 * steps})


def test_holm_by_hand():
    assert holm(np.array([0.04, 0.01, 0.03, 0.6])) == pytest.approx([0.09, 0.04, 0.09, 0.6])


def test_a_clean_order_by_hand():
    tests = paired_tests(ordered(7))
    assert tests.friedman == pytest.approx((14, np.exp(-7)))
    assert tests.mean_ranks == {"high": 1, "middle": 2, "low": 3}
    assert tests.pairs[0] == ("high", "low", 8, 7, 0, 0, 2 / 128, 6 / 128)
    assert not tests.too_few
    assert paired_tests(ordered(6)).too_few
    assert paired_tests(ordered(7), lower_is_better=True).pairs[0].ahead == "low"


def test_users_with_ties_agree_with_scipy():
    scores = pd.DataFrame(np.random.default_rng(0).integers(0, 4, (200, 3)) / 4, columns=[*"abc"])
    for pair in paired_tests(scores).pairs:
        expected = stats.wilcoxon(scores[pair.ahead], scores[pair.behind])
        assert pair.p == pytest.approx(expected.pvalue)


def test_equal_models_do_not_differ():
    tests = paired_tests(pd.DataFrame(dict.fromkeys("abc", (0.1, 0.2))))
    assert tests.friedman == (0, 1)
    assert [pair.corrected_p for pair in tests.pairs] == [1, 1, 1]


def test_users_without_friends_are_a_group_of_their_own():
    groups = count_groups(np.array([0, *range(1, 11)]))
    assert list(groups.categories) == ["0", "1-2", "3-4", "5-6", "7-8", "9-10"]
