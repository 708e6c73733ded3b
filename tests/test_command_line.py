import json
import subprocess
import sys
from pathlib import Path

import pytest

import recbole_social
from recbole_social.settings.values import parse_value

DEMO = "--dataset=demo-social"


def test_train_prints_a_table_that_evaluate_repeats(cli):
    status, table, progress = cli("--model=gnnsr-mam", DEMO, "--epochs", 2, "--output_dir=run")
    assert status == 0
    assert "epoch 2: loss" in progress
    figure = json.loads(Path("run/result.json").read_text())["test"]["cappedrecall@30"]
    assert any(
        "cappedrecall@30" in row and row.endswith(f"{figure:.4f}") for row in table.split("\n")
    )
    assert cli("evaluate", "--run=run")[:2] == (0, table)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([DEMO, "--model=GNSR_MAM"], "Did you mean 'GNNSR_MAM'?"),
        ([DEMO, "--learning_rat=0.1"], "Did you mean 'learning_rate'?"),
        ([DEMO, "--model=BPR", "--n_heads=2"], "Unknown BPR setting 'n_heads'"),
        ([DEMO, "--model=BPR", "--embedding_size=big"], "embedding_size='big'"),
        ([DEMO, "--model=BPR", "--embedding_size=-4"], "embedding_size=-4"),
        ([DEMO, "--model=BPR", "--preset=paper"], "BPR has no preset"),
        ([DEMO, "--n_heads=5"], "multiple of n_heads"),
        ([DEMO, "--epochs=-1"], "epochs=-1"),
        ([DEMO, "--topk=[10,99999]"], "topk"),
        ([DEMO, "--valid_metric=NDCG@11"], "Did you mean 'ndcg@10'?"),
        ([DEMO, "--metrics=Recal"], "Did you mean 'Recall'?"),
        ([DEMO, "--learner=adan"], "'adam'"),
        ([DEMO, "--eval_args={'oder': 'TO'}"], "oder"),
        ([DEMO, "--save_dataset=true"], "not supported"),
        ([DEMO, "--seed=1", "--seed=2"], "given twice"),
        ([DEMO, "--config_files=missing.yaml"], "missing.yaml"),
        (["--dataset=epinons"], "Did you mean 'epinions'?"),
        (["--dataset=demo-multiplex", "--model=BPR"], "needs ratings"),
        (["--model=BPR"], "Name a data set"),
        (["recomend"], "Did you mean 'recommend'?"),
        (["recommend", "--run=.", "--user=a"], "Did you mean '--users'?"),
        (["recommend", "--run=.", "--all", "--users=a"], "one of --users"),
        (["evaluate", "--run=."], "not a run folder"),
        (["prepare", "--dataset=x", "--rating=a.csv"], "Did you mean '--ratings'?"),
    ],
)
def test_a_mistake_ends_with_one_message_and_leaves_nothing(cli, tmp_path, arguments, message):
    status, output, errors = cli(*arguments)
    assert (status, output) == (2, "")
    assert message in errors
    assert errors.count("\n") == 1
    assert not list(tmp_path.iterdir())


def test_later_sources_of_settings_win():
    Path("a.yaml").write_text("learning_rate: 2e-3\nn_layers: 1\nepochs: 7")
    Path("b.yaml").write_text("n_layers: 2\neval_args: {order: TO}")
    files = "a.yaml,b.yaml"
    config = recbole_social.configure(
        "GNNSR_AM", "demo-social", preset="paper", config_files=files, epochs=9
    )
    keys = ["n_heads", "train_batch_size", "steps_per_epoch", "learning_rate", "n_layers", "epochs"]
    assert [config[key] for key in keys] == [1, 128, None, 0.002, 2, 9]
    assert (config["eval_args"]["order"], config["eval_args"]["group_by"]) == ("TO", "user")


def test_nothing_a_user_writes_is_run(cli):
    Path("evil.yaml").write_text("epochs: !!python/object/apply:os.mkdir [ran]")
    assert cli(DEMO, "--config_files=evil.yaml")[0] == 2
    assert cli(DEMO, "--epochs=__import__('os').mkdir('ran')")[0] == 2
    assert not Path("ran").exists()


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("1e-5", 1e-5),
        ("1-2", "1-2"),
        ("007", "007"),
        ("FALSE", False),
        ("10,20", [10, 20]),
        ("[Recall, NDCG]", ["Recall", "NDCG"]),
        ("{'RS': [8, 1, 1]}", {"RS": [8, 1, 1]}),
        ("[5,inf)", "[5,inf)"),
    ],
)
def test_values(text, value):
    assert parse_value(text) == value


def test_theirs_is_named_with_a_prefix_where_ours_shares_its_name():
    def home(name):
        return recbole_social.configure(name, "demo-social").model_class.__module__.split(".")[0]

    assert [home("LINE"), home("recbole_line"), home("NeuMF")] == [
        "recbole_social",
        *["recbole"] * 2,
    ]


def test_help_and_usage_errors_answer_without_torch(root):
    program = """if True:
        import contextlib, sys
        from recbole_social.cli import main
        verbs = "train prepare evaluate recommend similar export compare tune".split()
        for arguments in [[], ["nonsense"], *([v] for v in verbs), *([v, "--help"] for v in verbs)]:
            with contextlib.suppress(SystemExit):
                assert main(arguments) == 2
        assert "torch" not in sys.modules
    """
    done = subprocess.run([sys.executable, "-c", program], cwd=root, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "--user_column" in done.stdout
