"""No sound implementation is called wrong, and every faulty one is.

The default run takes a sample, and searches only where the named regimes fall short. `--calibrate`
takes them all, and `--seeds 20` goes deeper.
"""

from collections import Counter

import pytest

from tests.zoo import specimens

# Faults that the checker is known to miss. Each is a limit that docs/limits.md states.
KNOWN_MISSES = {
    "gram-squared_norms_stored_in_half-float16": "it needs squares that overflow the dtype",
}
# A whole check of these takes many seconds. tests/test_check_gp_approximations.py samples them.
DEAR = {
    "attention_backward",
    "linear_attention",
    "gp_samples",
    "mmd",
    "hsic",
    "sparse_gp",
    "fitc",
    "gp_classifier",
    "gp-determinant_formed_before_its_logarithm-float64",
    "gp-conditioned_one_block_at_a_time-float64",
}


def sampled(every):
    """Of each operation's specimens with the same verdicts, one in so many is no calibration."""
    seen = Counter()
    for specimen in specimens():
        group = specimen.facts.get("operation"), specimen.verdicts
        is_long = seen[group] % every or DEAR & {group[0], specimen.id}
        marks = [pytest.mark.calibration] if is_long else []
        seen[group] += 1
        yield pytest.param(specimen, id=specimen.id, marks=marks)


@pytest.mark.search
@pytest.mark.parametrize("specimen", list(sampled(every=60)))
def test_verdict(specimen, request):
    if specimen.id in KNOWN_MISSES:
        request.applymarker(pytest.mark.xfail(reason=KNOWN_MISSES[specimen.id]))
    for seed in range(request.config.getoption("seeds")):
        report = specimen.check(seed, seconds=None if request.config.option.calibrate else 0)
        if report.verdict not in specimen.verdicts and not request.config.option.calibrate:
            report = specimen.check(seed)
        assert report.verdict in specimen.verdicts, f"seed {seed}\n{report}"
        if specimen.suspect and seed == 0:
            said = [report.suspect or "", *report.findings[0].boundary]
            assert specimen.suspect in " ".join(said), str(report)
