import pytest
from hypothesis import given
from hypothesis import strategies as st

from kmref import strategies
from kmref.cases.parsing import parse_kernel
from kmref.kernels import RBF, Linear, Matern, Polynomial


@given(
    strategies.kernels()
    | strategies.kernels(dims=3)
    | strategies.kernel_expressions(3)
    | strategies.kernel_expressions(3, dims=2)
)
def test_every_repr_reads_back(kernel):
    assert parse_kernel(repr(kernel)) == kernel


@pytest.mark.parametrize(
    ("text", "kernel"),
    [
        (" 2 * RBF(lengthscale=1.3) + Linear()\n", 2 * RBF(1.3) + Linear()),
        ("RBF.from_gamma(0.5)", RBF(1.0)),
        ("RBF.from_gamma(gamma=1/8)", RBF(2.0)),
        ("RBF([1, 2e-3])", RBF((1.0, 0.002))),
        ("RBF((3,))", RBF((3.0,))),
        ("Matern(3/2, 2**-1) * 3**2", 9 * Matern(1.5, 0.5)),
        ("(Polynomial(3) ** 2).normalized()", (Polynomial(3) ** 2).normalized()),
    ],
)
def test_what_people_write(text, kernel):
    assert parse_kernel(text) == kernel


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "write it like"),
        ("RBF(", "never closed"),
        ("rbf", "did you mean RBF"),
        ("RBF", r"write RBF\(lengthscale=...\)"),
        ("RBF(length_scale=1)", "did you mean lengthscale"),
        ("RBF(gamma=1)", "from_gamma"),
        ("RBF(-1)", "lengthscale must be positive"),
        ("RBF(True)", "no meaning"),
        ("RBF(Linear())", "lengthscale must hold real numbers"),
        ("Sum(1, 2)", "must be a kernel"),
        ("RBF(lengthscale=1, lengthscale=2)", "once"),
        ("Matern()", "nu"),
        ("RBF() - Linear()", "difference"),
        ("1 + RBF()", "Constant"),
        ("RBF() ^ 2", r"written \*\*"),
        ("RBF() ** 0.5", "whole number"),
        ("RBF(1 / 0)", "division"),
        ("RBF(9 ** 9 ** 9)", "range"),
        ("RBF([1] * 10)", "only numbers and kernels"),
        ("RBF().lengthscale", "no meaning"),
        ("print(1)", "no kernel is named"),
        ("2.5", "not a kernel"),
        pytest.param("Linear()" + " + Linear()" * 200, "nested", id="deep"),
        pytest.param("Linear()" + " + Linear()" * 50_000, "nested", id="deeper"),
        pytest.param("Linear()" + ".normalized()" * 30, "formulas", id="costly"),
        pytest.param("RBF([" + "1.0, " * 300_000 + "])", "longer", id="long"),
    ],
)
def test_a_refusal_names_its_cause(text, cause):
    with pytest.raises(ValueError, match=cause):
        parse_kernel(text)


WORDS = [*"()[],=+-*/. 1'", "RBF", "Linear()", "Sum", "Kernel", "**", "2.5", ".normalized()", "nu"]


@given(st.text(max_size=20) | st.lists(st.sampled_from(WORDS), max_size=12).map("".join))
def test_any_text_gives_a_kernel_or_a_value_error(text):
    try:
        kernel = parse_kernel(text)
    except ValueError as error:
        assert "cannot read the kernel" in str(error)
    else:
        assert parse_kernel(repr(kernel)) == kernel
