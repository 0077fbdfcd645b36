import pytest

pytest.register_assert_rewrite("gpu_harness")


@pytest.fixture
def lab(bundle_dir, build_dir, tmp_path):
    from gpu_harness import Lab

    return Lab(bundle_dir, build_dir / "tests" / "gpu", tmp_path)
