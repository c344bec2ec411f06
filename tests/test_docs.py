"""The docs are true: their code runs, their links lead somewhere, and their laws exist."""

import importlib.util
import re
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest

import kmref
import properties
from docs import redraw
from kmref.laws import all_laws

ROOT = redraw.DOCS.parent
PAGES = [ROOT / "README.md", *sorted(redraw.DOCS.rglob("*.md"))]
EXAMPLES = [page for page in PAGES if redraw.python_blocks(page) and page not in redraw.LESSONS]
WITH_PEERS = [redraw.DOCS / "conventions.md", redraw.DOCS / "findings.md"]  # slow to import
OPTIONAL = {"torch", "gpytorch", "tinygp", "jax", "distributed"}
LAWS = {law.id for law in all_laws()}.union(*properties.laws().values())


def each(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: str(page.relative_to(ROOT)))


def inline(page, *kinds):
    tokens = redraw.MARKDOWN.parse(page.read_text("utf-8"))
    return [child for token in tokens for child in token.children or () if child.type in kinds]


def targets(page, *kinds):
    """The file and the anchor of each relative link."""
    for token in inline(page, *kinds):
        url = urlsplit(token.attrs.get("href") or token.attrs["src"])
        if not url.scheme:
            path = page.parent / unquote(url.path) if url.path else page
            yield path.resolve(), unquote(url.fragment)


def anchors(page):
    """As GitHub makes them from the headings."""
    tokens = redraw.MARKDOWN.parse(page.read_text("utf-8"))
    titles = [tokens[i + 1].content for i, t in enumerate(tokens) if t.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def broken_links(page):
    return [
        f"{path.name}#{anchor}"
        for path, anchor in targets(page, "link_open", "image")
        if not path.exists() or (anchor and path.suffix == ".md" and anchor not in anchors(path))
    ]


def unknown_laws(page):
    """Code that is spelt like a law of a known topic, and is no law, file or kernel attribute."""
    topics = "|".join({law.id.split(".")[0] for law in all_laws()})
    spans = {token.content for token in inline(page, "code_inline")}
    spans -= {f"kernel.{name}" for name in dir(kmref.RBF)}
    spelling = rf"({topics})\.(?!py$|md$)\w+|test(_\w+){{4,}}"
    return {span for span in spans - LAWS if re.fullmatch(spelling, span)}


def run(page, folder):
    try:
        redraw.execute(page, folder)
    except ImportError as error:
        for cause in (error, error.__cause__, error.__context__):
            name = (getattr(cause, "name", None) or "").split(".")[0]
            if name in OPTIONAL and importlib.util.find_spec(name) is None:
                pytest.skip(f"{name} is not installed")
        raise


@each([page for page in EXAMPLES if page not in WITH_PEERS])
def test_the_examples_run(page, tmp_path):
    run(page, tmp_path)


@pytest.mark.calibration
@each(WITH_PEERS)
def test_the_examples_with_torch_and_jax_run(page, tmp_path):
    run(page, tmp_path)


@each(PAGES)
def test_links_and_laws_exist(page):
    assert not broken_links(page)
    assert not unknown_laws(page)


def test_the_readme_leads_to_every_page():
    """Directly, or through the README of its folder. The site's navigation is made of these."""
    indexes = [page for page in PAGES if page.name == "README.md"]
    listed = {path for index in indexes for path, _ in targets(index, "link_open")}
    assert set(PAGES[1:]) <= listed


def test_the_readme_quotes_real_source():
    quotes = re.findall(r"\]\((\S+\.py)\).*\n\n```py\n([^`]+)```", PAGES[0].read_text("utf-8"))
    assert [Path(path).parts[0] for path, _ in quotes] == ["kmref", "properties"]
    for path, quote in quotes:
        runs = (re.escape(run) for run in quote.split("    ...\n"))
        assert re.search(r"(?:(?: .*)?\n)+?".join(runs), (ROOT / path).read_text("utf-8")), path


def test_the_catalogue_is_current():
    found = (redraw.DOCS / "laws.md").read_text("utf-8")
    assert found == redraw.catalogue(), "run `python docs/redraw.py docs/laws.md`"


def test_the_catalogue_shows_each_law_and_each_statement_as_it_is():
    tokens = redraw.MARKDOWN.parse(redraw.catalogue())
    spans = {child.content for token in tokens for child in token.children or ()}
    assert spans >= LAWS | {law.statement for law in all_laws()}


def test_every_figure_is_shown_and_small():
    shown = {path for page in PAGES for path, _ in targets(page, "image")}
    for figure in (redraw.DOCS / "figures").iterdir():
        assert figure in shown and figure.stat().st_size < 100_000, figure.name


def test_a_false_page_is_caught(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# Top\n\n[a](#top) [b](#gone) ![c](gone.png) `gram.psd` `gram.gone` `gram.py`\n\n"
        "```python\nx = 1\n```\n\n```python\nassert x == 2\n```\n"
    )
    assert broken_links(page) == ["page.md#gone", "gone.png#"]
    assert unknown_laws(page) == {"gram.gone"}
    with pytest.raises(AssertionError) as caught:
        run(page, tmp_path)
    assert (Path(caught.traceback[-1].path), caught.traceback[-1].lineno + 1) == (page, 10)

    page.write_text("```python\nimport kmref_has_no_such_module\n```\n")
    with pytest.raises(ModuleNotFoundError):
        run(page, tmp_path)
