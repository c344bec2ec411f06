"""No sound implementation is called wrong, and every faulty one is.

The default run takes a sample, and searches only where the named regimes fall short. `--calibrate`
takes them all, and `--seeds 20` goes deeper.
"""

import pytest

from tests.zoo import specimens

# Faults that the checker is known to miss. Each is a limit that docs/limits.md states.
KNOWN_MISSES = {
    "gram-squared_norms_stored_in_half-float16": "it needs squares that overflow the dtype",
}
# A whole check of these takes many seconds, and so does explaining a fault of the others.
# Their own test files try them on a few small cases.
DEAR = {"attention_backward", "linear_attention", "gp_samples", "mmd", "hsic"}
DEAR |= {"sparse_gp", "fitc", "gp_classifier"}
DEAR_TO_EXPLAIN = {"fourier", "svm", "svr", "one_class", "perceptron", "gp", "kernel", "pca"}


def sampled():
    """Each operation's first sound specimen and its first faulty one are no calibration."""
    seen = set()
    for specimen in specimens():
        group = operation, is_faulty = specimen.facts.get("operation"), "wrong" in specimen.verdicts
        is_long = group in seen or operation in DEAR or (is_faulty and operation in DEAR_TO_EXPLAIN)
        seen.add(group)
        yield pytest.param(specimen, id=specimen.id, marks=[pytest.mark.calibration] * is_long)


@pytest.mark.search
@pytest.mark.parametrize("specimen", list(sampled()))
def test_verdict(specimen, request):
    if specimen.id in KNOWN_MISSES:
        request.applymarker(pytest.mark.xfail(reason=KNOWN_MISSES[specimen.id]))
    quick = {} if request.config.option.calibrate else {"seconds": 0}
    for seed in range(request.config.getoption("seeds")):
        report = specimen.check(seed, **quick)
        if quick and report.verdict not in specimen.verdicts:
            report = specimen.check(seed)
        assert report.verdict in specimen.verdicts, f"seed {seed}\n{report}"
        if specimen.suspect and seed == 0:
            said = [report.suspect or "", *report.findings[0].boundary]
            assert specimen.suspect in " ".join(said), str(report)
