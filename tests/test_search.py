"""The search finds faults that no named regime holds, and takes the user's data and time."""

import itertools
import time

import numpy as np
import pytest
from click.testing import CliRunner

import kmref
from kmref.cases.dice import Dice
from kmref.checking.judging import judge
from kmref.checking.plan import make_plan
from kmref.cli import main
from kmref.laws import operation_named
from kmref.searching.factors import Pairs, factors_of
from kmref.searching.inside import Inside
from kmref.searching.search import Search
from tests.sampling import first

pytestmark = pytest.mark.search


def rbf(kernel, X, Z):
    return np.exp(-kernel.gamma * ((X[:, None] - Z) ** 2).sum(-1))


def first_failure(function, operation="gram", *, looks_inside=True, **facts):
    """The search alone, so that no named regime can take the credit."""
    kind, inside = operation_named(operation), Inside(function)
    kernels = "rbf" if kind.takes_kernel else None
    plan = make_plan(inside.watched if looks_inside else function, kernels, kind, **facts)
    cases = Search(kind, kind.truth, plan.scopes[0], 0, inside).cases()
    return next(filter(None, (judge(kind.truth, plan.subject, c).failure for c in cases)), None)


def grid_seen_in_its_first_rows(kernel, X, Z):
    steps = np.diff(X[:6, 0])
    if X.shape[1] == 1 and len(X) > 16 and np.array_equal(X, Z) and np.all(steps == steps[0]):
        X = Z = np.arange(len(X))[:, None] * steps[0]
    return rbf(kernel, X, Z)


def large_square_taken_for_symmetric(kernel, X, Z):
    return rbf(kernel, X, X if len(X) == len(Z) > 1024 else Z)


def views_taken_for_one_array(kernel, X, Z):
    same = np.shares_memory(X, Z) and len(X) == len(Z)
    return rbf(kernel, X, X if same else Z)


def one_address_taken_for_one_array(kernel, X, Z):
    return rbf(kernel, X, X if X.shape == Z.shape and X.ctypes.data == Z.ctypes.data else Z)


def read_in_memory_order(kernel, X, Z):
    order = "F" if X.flags.f_contiguous else "C"
    return rbf(kernel, X.ravel("K").reshape(X.shape, order=order), Z)


def labels_made_signs(kernel, X, y, Z, ridge):
    y = 2 * y - 1 if set(y) == {0, 1} else y
    return {"coef": np.linalg.lstsq(kernel(X) + ridge * np.eye(len(X)), y, rcond=0)[0]}


def sources_cut_short(kernel, X, Z, v):
    return rbf(kernel, X, Z[:8192]) @ v[:8192]


def decoding_window(Q, K, V, scale, causal):
    kept = slice(-512 if len(Q) == 1 else 0, None)
    return kmref.softmax_attention(Q, K[kept], V[kept], scale, causal)


@pytest.mark.parametrize(
    ("function", "operation", "is_the_cause"),
    first(
        5,
        [
            (large_square_taken_for_symmetric, "gram", lambda case: len(case.X) > 1024),
            (views_taken_for_one_array, "gram", lambda case: case.layout == "views"),
            (one_address_taken_for_one_array, "gram", lambda case: case.layout == "views"),
            (read_in_memory_order, "gram", lambda case: case.layout == "cut_rows"),
            (labels_made_signs, "ridge", lambda case: set(case.y) == {0, 1}),
            (sources_cut_short, "matvec", lambda case: len(case.Z) > 8192),
            (decoding_window, "attention", lambda case: len(case.Q) == 1 and len(case.K) > 512),
        ],
    ),
)
def test_composed_cases_find_it_in_a_black_box(function, operation, is_the_cause):
    assert is_the_cause(first_failure(function, operation, looks_inside=False).case)


def test_a_rare_branch_is_varied_until_it_fails():
    case = first_failure(grid_seen_in_its_first_rows).case
    assert np.ptp(np.diff(case.X[:6, 0])) == 0 < np.ptp(np.diff(case.X[:, 0]))


BLOCK = 3001


def whole_blocks_lose_a_column(kernel, X, Z):
    return rbf(kernel, X, Z) * (np.arange(len(Z)) < len(Z) - (len(Z) % BLOCK == 0))


def a_mark_for_missing(kernel, X, Z):
    return rbf(kernel, np.where(X == -999, 0, X), Z)


def short_indices(kernel, X, Z):
    return rbf(kernel, X[np.arange(len(X)).astype(np.int16)], Z)


@pytest.mark.parametrize(
    ("function", "is_the_cause"),
    first(
        2,
        [
            (whole_blocks_lose_a_column, lambda case: len(case.Z) % BLOCK == 0),
            (a_mark_for_missing, lambda case: -999 in case.X),
            (short_indices, lambda case: len(case.X) > 2**15),
        ],
    ),
)
def test_the_numbers_in_the_code_become_cases(function, is_the_cause):
    assert is_the_cause(first_failure(function).case)


@pytest.mark.parametrize("name", ["gram", "gp"])
def test_each_level_meets_each_level_of_every_other_factor(name):
    operation = operation_named(name)
    scope = make_plan(operation.own, "rbf", operation).scopes[0]
    case = operation.truth.plain_case(Dice.seeded(0), scope)
    pairs = Pairs(factors_of(operation, operation.truth, case, scope), np.random.default_rng(0))
    met = set()
    for recipe in pairs.recipes():
        pairs.tried()
        met |= set(itertools.permutations([(k, level.name) for k, level in recipe.items()], 2))
    levels = [(k, level.name) for k, each in pairs.factors.items() for level in each]
    assert {(a, b) for a in levels for b in levels if a[0] != b[0]} <= met


def test_the_search_keeps_to_the_declared_facts():
    seen = []

    def limited(kernel, X, Z):
        seen.append((max(len(X), len(Z)), X.shape[1], min(X.min(), Z.min()), kernel.lengthscale))
        return kernel(X, Z)

    facts = {"max_rows": 30, "dims": 2, "positive": True, "ranges": {"lengthscale": (0.5, 4)}}
    assert first_failure(limited, **facts) is None
    rows, columns, least, lengths = np.array(seen).T
    assert len(seen) > 300 and rows.max() == 30 and set(columns) == {2} and least.min() >= 0
    assert (lengths.min(), lengths.max()) == (0.5, 4)


def test_a_family_keeps_the_parameters_that_define_it():
    seen = set()

    def matern52(kernel, X):
        seen.add(kernel.nu)
        return np.ones(len(X))

    assert kmref.check(matern52, "matern52", operation="diag", max_rows=8, seconds=1e-9)
    assert seen == {2.5}


def test_integers_meet_floats_where_integers_are_declared():
    def in_the_type_of_x(kernel, X, Z):
        return kernel(X, Z.astype(X.dtype))

    facts = {"max_rows": 8, "seconds": 0}
    assert kmref.check(in_the_type_of_x, "rbf", **facts)
    assert kmref.check(in_the_type_of_x, "rbf", integers=True, **facts).verdict == "wrong"


def test_a_gradient_by_many_lengthscales_is_kept_small():
    gradient = operation_named("gradient")
    scope = make_plan(gradient.own, "rbf", gradient, per_column=True).scopes[0]
    cases = Search(gradient, gradient.truth, scope, 0, Inside(rbf)).cases()
    assert 8 <= max(len(case.kernel.parameters) for case in itertools.islice(cases, 150)) <= 100


def test_no_ridge_is_asked_only_of_a_system_that_has_a_solution():
    ridge = operation_named("ridge")
    scope = make_plan(ridge.own, "rbf", ridge, ranges={"ridge": (0, 0)}).scopes[0]
    cases = list(itertools.islice(Search(ridge, ridge.truth, scope, 0, Inside(rbf)).cases(), 80))
    assert len(cases) == 80 and all(len(np.unique(c.X, axis=0)) == len(c.X) for c in cases)


def by_year(kernel, X, Z):
    """It drops a first column that looks like a year."""
    years = X.shape[1] == 6 and np.all(abs(X[:, 0] / 100 - 20) < 1)
    return rbf(kernel, X[:, int(years) :], Z[:, int(years) :])


RECORDS = np.column_stack([np.arange(1960, 2020), np.random.default_rng(0).random((60, 5))])


@pytest.mark.calibration
def test_cases_are_drawn_from_the_users_data(monkeypatch):
    monkeypatch.setattr(Search, "_default", lambda self: ())
    report = kmref.check(by_year, "rbf", like=RECORDS, max_rows=20, dims=6)
    assert report.verdict == "wrong" and "your data" in str(report)
    assert set(report.found.case.X[:, 0]) <= set(RECORDS[:, 0])


@pytest.mark.calibration
def test_the_command_line_reads_that_data_from_a_file(tmp_path):
    path = tmp_path / "records.csv"
    np.savetxt(path, RECORDS, delimiter=";", header="year;a;b;c;d;e", comments="")
    words = ["check", f"{__file__}:by_year", "--kernel", "rbf", "--like", str(path), "--dims", "6"]
    result = CliRunner().invoke(main, [*words, "--max-rows", "9", "--save", str(tmp_path / "c")])
    assert result.exit_code == 1 and "your data" in result.output
    assert kmref.replay(tmp_path / "c", by_year).verdict == "wrong"


@pytest.mark.parametrize(
    ("facts", "message"),
    [
        ({"like": [[1.0, np.nan], [0, 1]]}, "like"),
        ({"like": RECORDS[:1]}, "2 rows or more"),
        ({"like": RECORDS, "dims": 3}, "like has 6 columns"),
        ({"like": RECORDS, "seconds": 0}, "seconds=0"),
        ({"like": RECORDS * 1e30, "dtype": "float32", "max_rows": 8}, "no case could be made"),
        ({"seconds": -1}, "seconds"),
        ({"seconds": np.inf}, "seconds"),
    ],
)
def test_bad_wishes_are_refused_by_name(facts, message):
    with pytest.raises(ValueError, match=message):
        kmref.check(rbf, "rbf", **facts)


def test_more_seconds_go_on_from_the_same_cases_and_climb(monkeypatch):
    """The error grows with the rows, and passes its bound only between the listed sizes."""
    gram = operation_named("gram")
    scope = make_plan(rbf, "rbf", gram, max_rows=99).scopes[0]

    def sizes(seconds):
        monkeypatch.setattr(time, "monotonic", itertools.count().__next__)
        search = Search(gram, gram.truth, scope, 0, Inside(rbf))
        monkeypatch.setattr(search, "_default", lambda *arguments: ())
        for case in search.cases(seconds=seconds):
            search.ratio = 1 / (1 + abs(len(case.X) - 47))
            yield len(case.X)

    short, long = list(sizes(20)), list(sizes(250))
    assert long[: len(short)] == short and abs(np.median(long[-100:][1::2]) - 47) < 25
    assert min(abs(n - 47) for n in long) <= 1
