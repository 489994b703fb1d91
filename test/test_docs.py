"""HPE_WRITE_DOCS=1 rewrites the tables of figures from accuracy.json, and measures nothing."""

import json
import os
import re
from pathlib import Path

import pytest

from support import figure_tables

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize("name", ["evaluation.md", "behaviour.md"])
def test_the_tables_of_figures_match_their_file(name):
    page = ROOT / "docs" / name
    expected = figure_tables.with_tables(page.read_text(encoding="utf-8"))
    if os.environ.get("HPE_WRITE_DOCS") == "1":
        page.write_text(expected, encoding="utf-8")
    assert page.read_text(encoding="utf-8") == expected, "HPE_WRITE_DOCS=1 pytest test/test_docs.py rewrites the page"


def test_every_recorded_entry_has_a_row_and_every_table_stands_once():
    rows = figure_tables.OTHER_ROWS + figure_tables.BEHAVIOUR_ROWS
    assert {*figure_tables.CLIP_ROWS, *(row[0] for row in rows)} == set(json.loads(figure_tables.FIGURES.read_text()))
    manual = "".join(page.read_text(encoding="utf-8") for page in ROOT.glob("docs/*.md"))
    assert sorted(re.findall(r"^<!-- figures: (\w+) -->$", manual, re.MULTILINE)) == sorted(figure_tables.tables())


def test_the_readme_links_to_every_page():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    assert [page.name for page in ROOT.glob("docs/*.md") if f"(docs/{page.name})" not in readme] == []


def test_the_readmes_subscriber_is_the_example_that_the_tests_run():
    snippet = re.search(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[1]
    example = (ROOT / "examples/print_people.py").read_text()
    assert snippet.split() == example.split("\n", 1)[1].split()


def test_every_link_leads_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), (page.name, target)
