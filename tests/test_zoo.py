"""No sound implementation is called wrong, and every faulty one is. `--seeds 20` goes deeper."""

import pytest

from tests.zoo import specimens


@pytest.mark.parametrize("specimen", specimens(), ids=lambda specimen: specimen.id)
def test_verdict(specimen, request):
    for seed in range(request.config.getoption("seeds")):
        report = specimen.check(seed)
        assert report.verdict in specimen.verdicts, f"seed {seed}\n{report}"
        if specimen.suspect and seed == 0:
            assert specimen.suspect in (report.suspect or ""), str(report)
