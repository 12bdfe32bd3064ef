import pytest

from sdr_os_jit.compiler.targets import Target, host


@pytest.fixture(params=["widest", "avx2", "sse2"])
def target(request):
    """Each kind of vector code that this processor can run."""
    own = host()
    if request.param == "widest":
        return own
    if not own.is_x86 or own.lanes < 8:
        pytest.skip("this processor has no AVX")
    return (
        host(avx512=False) if request.param == "avx2" else Target(own.triple, "x86-64", "", 4, 16)
    )
