"""Make the runs behind docs/results.md, and write that page.

    python benchmarks/results.py [--only STUDY ...]

Finished runs are skipped. With --only, it makes just those runs and writes no page.
"""

import logging
from collections.abc import Iterable
from pathlib import Path

import claims
import pandas as pd
import studies
from harness import options
from tabulate import tabulate

from recbole_social.experiments.results import Comparison

PAGE = Path(__file__).parents[1] / "docs" / "results.md"
SOCIAL = ["recall@10", "ndcg@10", "recall@30", "ndcg@30", "recall@50", "ndcg@50"]
LINKS = ["roc_auc", "pr_auc", "f1", "leakfree_roc_auc", "recall@10", "ndcg@10"]
FEW_RATINGS = 3
INTRODUCTION = """\
# Results

`python benchmarks/results.py` makes these runs and writes this page. Every figure is from the test
rows, with each model's default settings, on the split of `split_seed=2020`. With several seeds it is
the mean ± the standard deviation. Runs used the CPU with one thread; another thread count moves the
figures about as much as another seed. [Benchmarks](benchmarks.md) has the times.

Defaults were chosen on validation rows. [Social models](social.md), [multiplex
models](multiplex.md), [their baselines](multiplex-baselines.md) and [the rankers](rankers.md) say what
was tried for each. The baselines share our models' losses, which is why several stand well above
their published figures, but each got fewer trials of its own.
"""


def table(rows: pd.DataFrame, metrics: list[str], by: str = "model") -> str:
    groups = rows.groupby(by, sort=False)
    order = groups[metrics[1 if metrics[0] == "recall@10" else 0]].mean().sort_values().index[::-1]
    lines = [
        [name, len(runs), *(cell(runs[metric]) for metric in metrics)]
        for name in (order if by == "model" else groups.groups)
        for runs in [groups.get_group(name)]
    ]
    return tabulate(lines, [by, "seeds", *metrics], "github", disable_numparse=True)


def cell(values: pd.Series) -> str:
    return f"{values.mean():.4f}" + (f" ± {values.std():.4f}" if len(values) > 1 else "")


def rows_of(comparison: Comparison) -> pd.DataFrame:
    """One row a run, with NDCG@10 over the users who have few ratings in training."""
    rows = comparison.rows.assign(sweep=comparison.sweep_key)
    if comparison.config["family"] == "social":
        details = (run.details for run in comparison.runs)
        rows["ndcg@10, few ratings"] = [
            float(it["ndcg@10"][it["n_ratings"] <= FEW_RATINGS].mean()) for it in details
        ]
    return rows


def sections(runs: dict[str, pd.DataFrame], evidence: dict[str, dict]) -> Iterable[str]:
    def of(dataset: str) -> pd.DataFrame:
        found = pd.concat(
            runs[name] for name, it in studies.STUDIES.items() if it.dataset == dataset
        )
        return found[found["sweep"].isna()]

    def beside_default(name: str, model: str, key: str, default: object) -> pd.DataFrame:
        usual = of(studies.STUDIES[name].dataset).query(f"model == '{model}'")
        return pd.concat([usual.assign(**{key: default}), runs[name]]).astype({key: str})

    few = [*SOCIAL[:2], "ndcg@10, few ratings"]
    yield INTRODUCTION
    yield f'## Epinions\n\n"Few ratings" is the users with at most {FEW_RATINGS} in training.'
    yield table(of("epinions"), [*SOCIAL, few[2]])
    yield "GNNSR_MAM with its trust links dealt out again at random:"
    shuffled = beside_default("epinions-shuffled", "GNNSR_MAM", "shuffle_trust", False)
    yield table(shuffled, few, "shuffle_trust")
    yield "## LastFM"
    yield table(of("lastfm"), SOCIAL)
    yield "RecBole-GNN publishes these NDCG@10 for the same protocol: BPR .1674, DiffNet .1694, NGCF\n.1898, LightGCN .1972 and MHCN .2068. GNNSR_MAM by its number of layers:"
    yield table(runs["lastfm-layers"], SOCIAL[:2], "n_layers")
    yield "## FilmTrust"
    yield table(of("filmtrust"), few)
    yield "## CiaoDVD"
    yield table(of("ciaodvd"), few)
    yield "GNNSR_MAM with the films' genres:"
    genres = beside_default("ciaodvd-categories", "GNNSR_MAM", "use_categories", False)
    yield table(genres, few, "use_categories")
    yield "## Social data on which nothing was tuned\n\nOne edge type of a multiplex graph stands for the likes, without ratings, and another for trust."
    for name in studies.RECAST:
        yield f"`{name}`:\n\n{table(of(name), SOCIAL[:2])}"
    yield "## Amazon\n\nThe official split. `leakfree_` leaves out the test pairs that training holds in either direction.\nRecall and NDCG rank all nodes. SN_GATNE-T is the same model as SSN_GATNE-T by default."
    yield table(of("amazon"), LINKS)
    yield "SSN_GATNE-T by optimiser, all at the rate chosen for Adam:"
    yield table(
        beside_default("amazon-learners", "SSN_GATNE-T", "learner", "adam"), LINKS[:3], "learner"
    )
    yield "## Twitter\n\nThe official split, scored on edge type 1."
    yield table(of("twitter"), LINKS)
    yield "## What each group of evidence adds to the rankers\n\nThe figure with that group left out, and its change from the full ranker of the same seed."
    for name, dataset in studies.EVIDENCE_STUDIES.items():
        full = of(dataset).query("model.str.endswith('Ranker')").iloc[0]
        metrics = ["roc_auc", "leakfree_roc_auc", "recall@10"] if "roc_auc" in full else SOCIAL[:2]
        lines = [
            [group, *(f"{found[it]:.4f} ({found[it] - full[it]:+.4f})" for it in metrics)]
            for group, found in evidence[name].items()
        ]
        yield tabulate(lines, [f"{dataset}, without", *metrics], "github")
    yield "## The papers' claims\n\nA claimed gain counts as reproduced if ours is at least as large."
    checked = claims.check(
        of("epinions"), of("amazon"), runs["lastfm-layers"], runs["amazon-learners"]
    )
    yield tabulate(checked, ["claim", "ours", "reproduced"], "github")


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("--only", nargs="+", choices=[*studies.STUDIES, *studies.EVIDENCE_STUDIES])
    arguments = parser.parse_args()
    logging.basicConfig(format="%(message)s")
    logging.getLogger("recbole_social").setLevel(logging.INFO)
    paths, runs, evidence = (arguments.data_path, arguments.output_dir), {}, {}
    for name in arguments.only or [*studies.STUDIES, *studies.EVIDENCE_STUDIES]:
        if name in studies.EVIDENCE_STUDIES:
            evidence[name] = studies.evidence(name, *paths)
            continue
        comparison = studies.comparison(name, *paths)
        if comparison.failures:
            raise SystemExit(str(comparison.failures[0]))
        runs[name] = rows_of(comparison)
    if not arguments.only:
        PAGE.write_text("\n\n".join(it.strip() for it in sections(runs, evidence)) + "\n", "utf-8")


if __name__ == "__main__":
    main()
