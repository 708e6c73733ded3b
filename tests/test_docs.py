"""The manual's commands and examples work as written."""

import re
import shlex
from pathlib import Path

from recbole_social.models import registry


def blocks(path, language):
    return re.findall(rf"^```{language}\n(.*?)^```", path.read_text("utf-8"), re.M | re.S)


def test_the_guide_from_own_data_to_recommendations(root, cli):
    guide = root / "docs/guide.md"
    for name, text in re.findall(
        r"^`(\S+\.csv)`\n\n```csv\n(.*?)^```", guide.read_text("utf-8"), re.M | re.S
    ):
        Path(name).write_text(text, "utf-8")
    commands = [line for block in blocks(guide, "sh") for line in block.splitlines()]
    assert len(commands) > 8
    for command in commands:
        program, *arguments = shlex.split(command, comments=True)
        status, output, errors = cli(*arguments)
        assert (program, status) == ("recbole-social", 0), errors
        assert output
    names = {}
    exec("".join(blocks(guide, "python")), names)
    assert set(names["lists"]["user_id"]) == {"ana", "ben"}


def test_the_example_of_adding_a_model(root, monkeypatch):
    monkeypatch.setattr(registry, "_registered", {})
    names = {}
    exec("".join(blocks(root / "docs/architecture.md", "python")), names)
    assert names["result"].test["ndcg@10"] > 0.06  # Popularity has 0.05.


def test_links_between_pages_lead_somewhere(root):
    for page in [root / "README.md", *root.glob("docs/*.md")]:
        for target in re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text("utf-8")):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
