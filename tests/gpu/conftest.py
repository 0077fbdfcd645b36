import pytest
from gpu_harness import Lab


@pytest.fixture
def lab(bundle_dir, build_dir, tmp_path):
    return Lab(bundle_dir, build_dir / "tests" / "gpu", tmp_path)
