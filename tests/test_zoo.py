"""No sound implementation is called wrong, and every faulty one is. `--seeds 20` goes deeper."""

import pytest

from tests.zoo import specimens

# Faults that the checker is known to miss. Each is a limit that docs/limits.md states.
KNOWN_MISSES = {
    "gram-squared_norms_stored_in_half-float16": "it needs squares that overflow the dtype",
}


@pytest.mark.parametrize("specimen", specimens(), ids=lambda specimen: specimen.id)
def test_verdict(specimen, request):
    if specimen.id in KNOWN_MISSES:
        request.applymarker(pytest.mark.xfail(reason=KNOWN_MISSES[specimen.id]))
    for seed in range(request.config.getoption("seeds")):
        report = specimen.check(seed)
        assert report.verdict in specimen.verdicts, f"seed {seed}\n{report}"
        if specimen.suspect and seed == 0:
            assert specimen.suspect in (report.suspect or ""), str(report)
