import pytest
from client.user import User, make_bundle
from daemon.fixtures import folder  # noqa: F401


@pytest.fixture
def program(build_dir):
    return build_dir / "tests" / "timeline" / "timeline-program"


@pytest.fixture
def user(build_dir, folder, program):  # noqa: F811
    """With the rig in the injector's place."""
    bundle = make_bundle(build_dir, folder / "bundle")
    injector = bundle / "lib" / "libgputrace.so"
    injector.unlink()
    injector.symlink_to(program.with_name("libgputrace-rig.so"))
    user = User(bundle / "bin" / "gputrace", folder)
    user.environment.pop("NVTX_INJECTION64_PATH", None)
    # ASan's quarantine would look like growth.
    user.environment |= {"ASAN_OPTIONS": "quarantine_size_mb=1", "UBSAN_OPTIONS": "halt_on_error=1"}
    yield user
    user.end_jobs()


@pytest.fixture
def trace(user, program):
    def trace(cases, *options, env=None, **causes):
        """Runs cases of program.c, which must cause just these diagnostics."""
        result = user("run", *options, program, *cases.split(), env=env)
        assert result.returncode == 0, result.stderr
        sql = "SELECT cause, sum(count) FROM diagnostics WHERE process_id NOT NULL GROUP BY 1"
        result.causes = dict(user.stored(sql))
        assert result.causes.keys() == causes.keys(), result.stderr
        assert all(count in (..., result.causes[cause]) for cause, count in causes.items()), result.causes
        return result

    return trace
