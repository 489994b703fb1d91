import re
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_the_readmes_subscriber_is_the_example_that_the_tests_run():
    snippet = re.search(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[1]
    example = (ROOT / "examples/print_people.py").read_text()
    assert snippet.split() == example.split("\n", 1)[1].split()


def test_every_link_leads_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), (page.name, target)
