"""The manual's examples run as they are written."""

import os
import re
import shlex
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(
        rf"^```{language}\n(.*?)^```", (ROOT / page).read_text("utf-8"), re.DOTALL | re.MULTILINE
    )


def follow(softgauge, *pages):
    """Pages that start alike share those lines. The searches are cut short."""
    pages = [f"docs/{page}.md" for page in pages]
    for line in dict.fromkeys(line for page in pages for line in "".join(blocks(page, "sh")).splitlines()):
        program, *words = shlex.split(line)
        words += ["--effort", "0.1"] * (words[0] in ("identify", "tune"))
        {"cd": os.chdir, "softgauge": softgauge}[program](*words)
    for block in (block for page in pages for block in blocks(page, "python")):
        exec(block, {})


@pytest.mark.parametrize(
    "pages",
    [
        "identify tune",
        "optimize",
        "oxygen",
        "locate",
        "cost",
        "diagnose",
        "pyrometer",
        "defects",
        "plates",
        "superres",
    ],
)
def test_a_job_runs_as_its_page_says(softgauge, pages):
    follow(softgauge, *pages.split())
    assert list(Path().rglob("*.html"))


def test_the_tutorial_and_the_recipe(softgauge):
    follow(softgauge, "tutorial")
    Path("r.toml").write_text(blocks("docs/recipes.md", "toml")[0], "utf-8")
    printed = softgauge("fit", "--recipe", "r.toml", "-o", "r.json").stdout
    assert "Fit to deploy" in printed and "bottom temperature" not in printed


def test_the_networks_page(capsys):
    exec(blocks("docs/networks.md", "python")[0], {})
    assert capsys.readouterr().out.startswith("goal")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []
