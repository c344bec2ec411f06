"""Each lesson runs, opens as a notebook and shows real source, and each solution passes."""

import builtins
import inspect
import re
import runpy
import shutil

import jupytext
import nbclient
import numpy as np
import pytest

import kmref
from docs import redraw
from kmref import course
from kmref.course import source

ROOT = redraw.DOCS.parent
FOLDER = redraw.DOCS / "lessons"
EXERCISES = course.exercises()
SOLUTIONS = [runpy.run_path(str(file)) for file in sorted(FOLDER.glob("solutions/*.py"))]
each_lesson = pytest.mark.parametrize("page", redraw.LESSONS, ids=lambda page: page.stem)


def each_answer(kind):
    return pytest.mark.parametrize(
        ("number", "answer"),
        [
            pytest.param(number, answer, id=f"{number}-{answer.__name__}")
            for names in SOLUTIONS
            for number, answers in names[kind].items()
            for answer in answers
        ],
    )


@each_lesson
# A UserWarning is a missing glyph, or a layout that collapsed.
@pytest.mark.filterwarnings("error::UserWarning", "ignore::DeprecationWarning")
def test_a_fresh_lesson_runs_and_shows_its_figure_source_and_exercises(page, tmp_path, monkeypatch):
    shown, grades = [], {}
    monkeypatch.setattr(builtins, "display", shown.append, raising=False)
    monkeypatch.setattr(course, "grade", lambda n, f: grades.setdefault(n, EXERCISES[n].grade(f)))
    redraw.execute(page, tmp_path)
    text = page.read_text("utf-8")

    drawn = {path.name for path in tmp_path.iterdir()}
    assert drawn and drawn == set(redraw.image_names(page))

    files = {source.title for source in shown if source.title.endswith(".py")}
    assert {file.split("/")[0] for file in files} == {"kmref", "properties"}
    assert files <= set(re.findall(r"\]\(\.\./\.\./(.+?)\)", text))

    own = [number for number in EXERCISES if number.startswith(f"{int(page.name[:2])}.")]
    assert list(grades) == own and len(own) in (2, 3)
    assert {grade.status for grade in grades.values()} == {"not yet"}


@each_lesson
def test_a_lesson_opens_as_a_notebook_that_shows_no_figure_twice(page):
    cells = jupytext.read(page).cells
    code = [cell.source for cell in cells if cell.cell_type == "code"]
    assert code == [block.strip() for block in redraw.python_blocks(page)]
    assert not any("savefig" in source for source in code)
    pictures = [cell for cell in cells if "](../figures/" in cell.source]
    assert all(c.cell_type == "raw" and c.metadata["tags"] == ["remove-cell"] for c in pictures)


def test_the_index_lists_every_lesson_in_the_order_in_which_they_lead_to_one_another():
    index = re.findall(r"^\| \[.+?\]\((.+?)\)", (FOLDER / "README.md").read_text("utf-8"), re.M)
    assert sorted(index) == [page.name for page in redraw.LESSONS]
    pages = ((FOLDER / name).read_text("utf-8") for name in index)
    following = [re.findall(r"^Next: \[.+\]\((.+)\)", text, re.M) for text in pages]
    assert following == [*([name] for name in index[1:]), []]


def test_the_index_sets_an_exercise_that_works(tmp_path):
    names = redraw.execute(FOLDER / "README.md", tmp_path)
    assert not names["exercise"].grade(lambda distances, k, X: True)


def test_each_exercise_has_right_and_wrong_answers():
    for kind in ("RIGHT", "WRONG"):
        answered = {n for names in SOLUTIONS for n, answers in names[kind].items() if answers}
        assert answered == set(EXERCISES)


@each_answer("RIGHT")
def test_a_solution_passes(number, answer):
    grade = course.grade(number, answer)
    assert grade, grade


@pytest.mark.calibration
@each_answer("WRONG")
def test_a_plausible_mistake_does_not_pass(number, answer):
    grade = course.grade(number, answer)
    assert grade.status == "try again", grade


def of_kind(kind):
    numbers = [number for number, each in EXERCISES.items() if isinstance(each, kind)]
    return pytest.mark.parametrize("number", numbers)


@of_kind(course.StateLaw)
def test_a_law_that_asserts_nothing_or_always_fails_does_not_pass(number):
    for law in (lambda *_: None, lambda *_: True):
        assert "catches 0 of" in course.grade(number, law).message
    for law in (lambda *_: False, lambda *_: 1 / 0):
        assert "fails for kmref itself" in course.grade(number, law).message


@of_kind(course.Expose)
def test_nonsense_exposes_no_fault(number):
    count = len(inspect.signature(EXERCISES[number].faulty).parameters)
    for value in (None, np.nan, [], [[np.inf]]):
        assert course.grade(number, lambda value=value: (value,) * count).status == "try again"


@pytest.mark.parametrize("number", ["1.1", "2.1", "5.2", "5.3"])
def test_an_answer_that_is_half_written_is_not_yet_graded(number):
    def begun(*arguments):
        np.ones(1)
        raise NotImplementedError

    assert course.grade(number, begun).status == "not yet"


@pytest.mark.parametrize("number", ["1.1", "2.1", "5.2", "5.3"])
def test_an_answer_that_raises_is_shown_its_line(number):
    def misspelt(*arguments):
        return np.linalg.slove

    grade = course.grade(number, misspelt)
    assert grade.status == "try again" and "return np.linalg.slove" in grade.details
    assert grade._repr_markdown_().startswith("**Try again.**") and grade.details in repr(grade)


def test_an_answer_with_the_wrong_arguments_is_told_the_right_ones():
    assert "fn(K, K_test)" in course.grade("2.1", lambda K: K).details
    assert "`k, X, y, ridge`" in course.grade("5.2", lambda: (kmref.RBF(), [1.0])).message


def test_an_input_may_be_spelt_in_any_way():
    k = kmref.Linear()
    assert course.grade("5.2", lambda: [k, (2, 3), np.array([1, 1]), 1])
    assert course.grade("5.2", lambda: {"ridge": 1, "y": [1], "X": [2], "k": k})
    assert course.grade("1.2", lambda: np.ones((1, 3), int))
    for X in (([[1, 1, 1]],), ((1, 1, 1),), ((1, 0, 1), (3, 4, 5))):
        assert course.grade("1.2", lambda X=X: X)


def test_a_crash_on_input_of_the_wrong_shape_is_not_the_planted_fault():
    assert not course.grade("7.2", lambda: (kmref.RBF(), [0, 1, 2], np.ones((3, 2)), 0.1))


def test_an_answer_may_overwrite_its_arguments():
    def clearing(x):
        doubled, x[:] = 2 * x, 0
        return doubled

    shared = np.ones(3)
    doubling = course.Satisfy(lambda f, x: np.all(f(x) == 2), lambda rng, n: {"x": shared})
    assert doubling.grade(clearing)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: course.grade("5.9", print), "choose from 5.1, 5.2, 5.3$"),
        (lambda: course.grade(5.1, print), "is text"),
        (lambda: course.grade("5.1", np.ones(2)), "your function itself"),
        (lambda: course.show("test_nothing_at_all"), "there is no law"),
        (lambda: course.show("5.1"), "no faulty code"),
        (lambda: course.show(np.ones(2)), "a function, a class"),
        (lambda: course.show(len), "no Python source"),
    ],
)
def test_a_refusal_names_the_cause(call, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        call()


def test_source_is_shown_as_it_is_but_for_the_long_part_of_each_docstring(capsys):
    class Doubler:
        """A summary.

            2x

        Attributes:
            none: At all.
        """

        def __call__(self, x):
            """Twice x.

            Example:
                >>> 2
            """
            return 2 * x  # Returns:

    course.show(Doubler)
    assert capsys.readouterr().out == (
        '# tests/test_course.py\nclass Doubler:\n    """A summary.\n\n        2x\n    """\n\n'
        '    def __call__(self, x):\n        """Twice x."""\n        return 2 * x  # Returns:\n\n'
    )


def test_a_kernel_is_shown_by_its_class():
    assert source.source_of(kmref.RBF(2.0)) == source.source_of(kmref.RBF)


def test_an_installed_package_finds_the_laws_above_the_notebook_or_says_why_not(
    tmp_path, monkeypatch
):
    law = "test_a_product_of_kernels_is_psd"
    monkeypatch.setattr(source, "_ROOT", tmp_path)
    monkeypatch.chdir(FOLDER)
    assert source.source_of(law).code.startswith("@given")
    monkeypatch.chdir(tmp_path)
    assert "inside a clone" in source.source_of(law).code


@pytest.mark.calibration
def test_a_lesson_runs_in_a_real_kernel(tmp_path, monkeypatch):
    monkeypatch.delenv("MPLBACKEND", raising=False)
    notebook = jupytext.read(shutil.copy(FOLDER / "05-ridge.md", tmp_path))
    nbclient.execute(notebook, cwd=str(tmp_path), kernel_name="python3")
    outputs = [out["data"] for cell in notebook.cells for out in cell.get("outputs", ())]
    texts = "".join(data.get("text/markdown", "") for data in outputs)
    assert sum("image/png" in data for data in outputs) == 1
    assert "class Ridge" in texts and "@given" in texts and texts.count("**Not yet.**") == 3
    assert [path.name for path in tmp_path.iterdir()] == ["05-ridge.md"]
