import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("seeded")


@pytest.fixture(params=["host", "plain x86-64", "AVX2"])
def any_processor(request, monkeypatch):
    """Run a test with code generated for each kind of processor that this machine can stand for."""
    from autograd.compiler.llvm import machine

    features = {"plain x86-64": "+sse2", "AVX2": "+avx2,+fma"}.get(request.param)
    if features:
        if not set(features.split(",")) <= set(machine.host().features.split(",")):
            pytest.skip(f"this machine cannot run {request.param} code")
        monkeypatch.setattr(machine, "host", lambda: machine.Target("x86-64", features))


@pytest.fixture
def traces(monkeypatch):
    """A list that grows each time `jit` compiles."""
    from autograd.compiler.front import recording

    compiled, native = [], recording.Native
    monkeypatch.setattr(recording, "Native", lambda trace: compiled.append(1) or native(trace))
    return compiled
