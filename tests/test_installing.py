"""The package works outside the checkout, and the first command says what a Python lacks."""

import os
import runpy
import shutil
import subprocess
import sys

import pytest

SOURCES = ["pyproject.toml", "README.md", "recbole_social", "properties", "dataset_atomic"]


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_it_installs_and_runs_the_demo_elsewhere(root, tmp_path, source):
    copy, site = tmp_path / "copy", tmp_path / "site"
    copy.mkdir()
    for name in [*SOURCES, ".gitignore"]:
        (shutil.copytree if (root / name).is_dir() else shutil.copy)(root / name, copy / name)
    if source == "wheel":
        run(sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, copy)
        (address,) = tmp_path.glob("*.whl")
    else:
        identity = "-c", "user.name=test", "-c", "user.email=test@example.org"
        for arguments in (["init"], ["add", "."], [*identity, "commit", "--message=Test"]):
            run("git", *arguments, cwd=copy)
        address = f"git+{copy.as_uri()}"
    alone = "--no-deps", "--no-index", "--no-build-isolation"
    run(sys.executable, "-m", "pip", "install", *alone, "--target", site, address)

    installed = {"env": os.environ | {"PYTHONPATH": str(site)}}
    where = "from recbole_social.resources import DEMOS; print(*sorted(DEMOS.iterdir()))"
    demos = [
        str(site / "recbole_social/dataset_atomic" / f"demo-{it}") for it in ("multiplex", "social")
    ]
    assert run(sys.executable, "-c", where, **installed).split() == demos
    command = site / "bin" / "recbole-social"
    table = run(command, "--model=GNNSR_MAM", "--dataset=demo-social", "--epochs=1", **installed)
    assert "ndcg@10" in table


def test_an_unsupported_python_is_told_what_to_do(root):
    set_up = runpy.run_path(str(root / "bootstrap.py"))["set_up"]
    set_up.__globals__["works"] = lambda _: False
    with pytest.raises(SystemExit, match=r"(?s)needs Python 3\.10 or later.*uv python install"):
        set_up("")


def test_the_social_demo_is_what_its_generator_writes(root, tmp_path):
    runpy.run_path(str(root / "dataset_atomic/make_demo_social.py"))["write"](tmp_path)
    shipped = sorted((root / "dataset_atomic/demo-social").iterdir())
    assert [it.read_bytes() for it in shipped] == [
        (tmp_path / it.name).read_bytes() for it in shipped
    ]
