"""Each lesson runs, opens as a notebook and shows real source, and each solution passes."""

import builtins
import re
import runpy
import shutil

import jupytext
import nbclient
import pytest

from docs import redraw
from kmref import course

ROOT = redraw.DOCS.parent
FOLDER = redraw.DOCS / "lessons"
EXERCISES = course.exercises()
SOLUTIONS = [runpy.run_path(str(file)) for file in sorted(FOLDER.glob("solutions/*.py"))]
LESSONS = [page for page in redraw.LESSONS if "course.grade" in page.read_text("utf-8")]
each_lesson = pytest.mark.parametrize("page", LESSONS, ids=lambda page: page.stem)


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


def test_each_exercise_has_right_and_wrong_answers():
    for kind in ("RIGHT", "WRONG"):
        answered = {n for names in SOLUTIONS for n, answers in names[kind].items() if answers}
        assert answered == set(EXERCISES)


@each_answer("RIGHT")
def test_a_solution_passes(number, answer):
    grade = course.grade(number, answer)
    assert grade, grade


@each_answer("WRONG")
def test_a_plausible_mistake_does_not_pass(number, answer):
    grade = course.grade(number, answer)
    assert grade.status == "try again", grade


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
