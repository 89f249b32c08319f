import signal
from pathlib import Path

import pytest
from hypothesis import settings

# These start a cluster, and run only when named: see scripts/test-spark.
collect_ignore = ["spark"]

# A shell starts a background job with Ctrl-C ignored, and the tests of it would then never end.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared_data():
    """Real data sets with published answers, whose licences keep them out of the repository."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the reference data sets are not beside this checkout")
    return folder
