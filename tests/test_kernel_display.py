"""What a notebook shows of a kernel and of a PSD test."""

from html import unescape

import numpy as np
import pytest

import kmref
from kmref import RBF, Matern, Periodic
from kmref.kernels.catalogue import built_in, example
from tests.own_kernels import kernel_of


@pytest.mark.parametrize("kind", built_in())
def test_each_built_in_kernel_shows_its_parameters_and_its_formula(kind):
    shown = unescape((kernel := example(kind))._repr_html_())
    assert repr(kernel) in shown and shown.count("k(x, z) = ") == 1
    assert "^" not in shown and "_" not in shown.partition("<span")[2]


def test_an_expression_shows_each_formula_once():
    kernel = 2 * Matern(1.5) + Matern(2.5).named("slow") * Periodic(7.0).on("<day>")
    shown = kernel._repr_html_()
    assert shown.count("<tr>") == 2 and "(s/2)<sup>ν</sup> K<sub>ν</sub>(s)" in shown
    assert "<day>" not in shown and repr(kernel) in unescape(shown)


def test_a_subclass_shows_the_formula_that_it_runs():
    class Renamed(RBF):
        """Mine.

            k(x, z) = something else

        Its formula is still that of the RBF.
        """

    class Changed(RBF):
        @staticmethod
        def formula(x, z, lengthscale):
            return lengthscale

    assert "exp(−r²/2)" in Renamed()._repr_html_()
    assert "exp" not in (shown := Changed()._repr_html_()) and "return lengthscale" in shown


def test_a_formula_without_source_still_shows_its_expression():
    class Opaque(RBF):
        formula = staticmethod(max)

    assert "Opaque(lengthscale=1.0)" in unescape(Opaque()._repr_html_())


def test_showing_a_kernel_does_not_run_its_formula():
    assert "return body(x, z, a)" in kernel_of(lambda x, z, a: 1 / 0)._repr_html_()


def test_a_psd_result_shows_its_verdict_and_its_witness():
    passed, failed = (kmref.psd_test(K)._repr_html_() for K in (np.eye(2), [[1, 2], [2, 1]]))
    assert ">definite</b>" in passed and "witness" not in passed
    assert ">indefinite</b>" in failed and "wᵀKw = -2" in failed and "[ 1., -1.]" in failed
