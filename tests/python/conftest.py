"""These tests need only the shared library: $TREADLE_LIBRARY, or the one that `make` leaves."""

import functools
import os
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
os.environ.setdefault("TREADLE_LIBRARY", str(ROOT / "build/python/libtreadle.so"))
pytest.register_assert_rewrite("oracle")


@functools.cache
def why_missing(device):
    import treadle

    try:
        with treadle._devices.device_named(device).held():
            return None
    except treadle.UnsupportedError as error:
        return str(error)


def opened(device):
    """A driver that was named must open."""
    if reason := why_missing(device):
        assert "VK_DRIVER_FILES" not in os.environ, reason
        pytest.skip(reason)
    return device


@pytest.fixture(params=["cpu", "vulkan"])
def device(request):
    """Each back end in turn."""
    return opened(request.param)


@pytest.fixture(params=["cpu", pytest.param("vulkan", marks=pytest.mark.slow)])
def slow_device(request):
    """The same, for a test whose pipelines no quick test shares: they are slow to compile."""
    return opened(request.param)


@pytest.fixture
def gpu():
    """A CUDA device that both PyTorch and Treadle can use."""
    import torch

    if reason := why_missing("cuda") if torch.cuda.is_available() else "there is no CUDA device":
        pytest.skip(reason)
    return torch.device("cuda", 0)


@pytest.fixture(params=["cpu", "cuda"])
def place(request):
    """Where tensors live, and are computed on with no copy."""
    return request.getfixturevalue("gpu") if request.param == "cuda" else "cpu"


@pytest.fixture(scope="session")
def run_program(treadle):
    """Under another name than the package's."""
    return treadle


@pytest.fixture(scope="session")
def root():
    """The checkout."""
    return ROOT


@pytest.fixture
def child_environment():
    """For a Python process that imports the package from the checkout."""
    return {**os.environ, "PYTHONPATH": str(ROOT / "python")}
