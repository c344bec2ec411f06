"""The site shows docstrings and formulas as they are written, and needs no network to read."""

import re
import subprocess
import sys
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest

import kmref

pytest.importorskip("myst_nb", reason="needs the extra `docs`")

from bs4 import BeautifulSoup
from docutils.core import publish_doctree

from docs.site.docstrings import prose, restructured
from docs.site.mathml import typeset

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize(
    "text",
    [
        "k*ᵀa, and *b* or |x| = |z|.",
        "The `coef_`s, `a|b` and ‖`w`‖; coef_ is λ_ too.",
        "A path\\name, **kwargs and `x * y`.",
    ],
)
def test_the_prose_of_a_docstring_loses_only_its_backticks(text):
    tree = publish_doctree(prose(text), settings_overrides={"halt_level": 1})
    assert tree.astext() == text.replace("`", "")
    assert [code.astext() for code in tree.findall(lambda node: node.tagname == "literal")] == (
        re.findall("`(.+?)`", text)
    )


def test_a_formula_and_an_example_are_kept_as_they_are():
    lines = ["Sum.", "", "    a* = |b|", "", "Example:", "    >>> 2 * 3", "", "    >>> x_ = 1"]
    assert restructured(lines) == [
        *lines[:2],
        ".. code-block:: none",
        "    :class: formula",
        *lines[1:],
    ]


def test_latex_that_cannot_be_typeset_is_refused():
    assert "<mfrac>" in typeset(r"\frac{\Big\lVert a \Big\rVert}{2}", "block")
    with pytest.raises(ValueError, match="nosuch"):
        typeset(r"\nosuch x", "inline")


@pytest.mark.calibration
def test_the_site_builds_without_a_warning_and_stands_alone(tmp_path):
    site = tmp_path / "site"
    command = [sys.executable, "-m", "sphinx", "-W", "-q", "-c", "docs", ".", str(site)]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr

    for page in site.rglob("*.html"):
        html = page.read_text("utf-8")
        for tag, target in re.findall(r'<(a|img|link|script)\b[^>]*(?:href|src)="([^"]+)"', html):
            url = urlsplit(target)
            if url.scheme or url.netloc:
                assert tag == "a", f"{page.name} loads {target}"
            else:
                assert (page.parent / unquote(url.path)).exists(), f"{page.name}: {target}"
    for sheet in site.rglob("*.css"):
        assert not re.search(r"""(url\(|@import )["']?(https?:)?//""", sheet.read_text("utf-8"))

    def article(name):
        return BeautifulSoup((site / name).read_text("utf-8"), "html.parser").article

    assert article("index.html").h1.text.startswith("kmref")
    assert article("docs/bounds/regression.html").find("mfrac")
    lesson = article("docs/lessons/05-ridge.html")
    assert "cholesky(" in lesson.text and len(lesson.find_all("img")) == 1
    index = (site / "searchindex.js").read_text("utf-8")
    for name in kmref.__all__:
        if not name.startswith("_"):
            assert article(f"docs/reference/kmref.{name}.html").text and f"kmref.{name}" in index
    assert article("docs/reference/kmref.estimators.html").find(id="kmref.estimators.SVC")
