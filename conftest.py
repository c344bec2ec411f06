"""Options and profiles. `--hypothesis-profile deep` tries 20 times as much, on fresh seeds."""

from hypothesis import HealthCheck, settings

SHARED = {"deadline": None, "database": None, "suppress_health_check": list(HealthCheck)}
settings.register_profile("quick", max_examples=25, derandomize=True, **SHARED)
settings.register_profile("deep", max_examples=500, derandomize=False, print_blob=True, **SHARED)
settings.load_profile("quick")


def pytest_addoption(parser):
    parser.addoption("--seeds", type=int, default=1, help="seeds for each specimen of tests/zoo")
