"""Choosing devices, their failures, threads and processes."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import oracle
import pytest
import torch
from dice import F16, Dice

import treadle
from treadle import _abi as abi
from treadle import _library as library

X, POSITIONS = Dice(0).normal(64, 4, 128), torch.arange(64, dtype=torch.int32)

PRELUDE = """
import os, signal, threading, numpy as np, treadle
x, positions = np.ones((512, 8, 128), np.float32), np.arange(512)
"""


@pytest.fixture
def run_script(child_environment):
    def run(script, **variables):
        command = [sys.executable, "-W", "ignore::DeprecationWarning", "-c", PRELUDE + script]
        environment = {**child_environment, **variables}
        return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=300)

    return run


@pytest.mark.parametrize("name", [None, "auto", torch.device("cpu")])
def test_names(name):
    oracle.assert_rows_close(treadle.rope(X, POSITIONS, device=name), oracle.rope(X, POSITIONS))


@pytest.mark.parametrize("name", ["abacus", "vulkan:99"])
def test_a_missing_device_is_an_error_and_not_the_cpu(name):
    with pytest.raises(treadle.UnsupportedError, match=f"(?i){name.partition(':')[0]}"):
        treadle.rope(X, POSITIONS, device=name)


def test_errors_are_also_the_built_in_kinds():
    assert issubclass(treadle.InvalidError, ValueError)
    assert issubclass(treadle.OutOfMemoryError, MemoryError)


@pytest.mark.parametrize("device", ["vulkan"], indirect=True)
def test_a_buffer_past_the_limit_is_out_of_memory(device):
    # The limit is checked before any byte is read, so the span need not be backed by memory.
    far_apart = np.lib.stride_tricks.as_strided(X.numpy(), (2, 1, 2), (2**50, 0, 4))
    with pytest.raises(treadle.OutOfMemoryError, match=f"{2**50 + 8} bytes"):
        treadle.rope(far_apart, [0, 1], device=device)
    oracle.assert_rows_close(treadle.rope(X, POSITIONS, device=device), oracle.rope(X, POSITIONS))


def test_a_lost_device_is_opened_anew(monkeypatch):
    def lose(call, memory, address):
        error = abi.Error.from_address(address)
        error.status, error.message = abi.Status.DEVICE_LOST, b"the device is gone"
        return error.status

    expected, weights = treadle.rope(X, POSITIONS), treadle.Weights(X[0])
    opened, open_device = [], library.device_open
    monkeypatch.setattr(library, "device_open", lambda *both: opened.append(open_device(*both)))
    with monkeypatch.context() as patch, pytest.raises(treadle.DeviceLostError):
        patch.setattr(library, "python_launch", lose)
        treadle.rope(X, POSITIONS)
    assert torch.equal(treadle.rope(X, POSITIONS), expected)
    assert len(opened) == 1
    with pytest.raises(treadle.InvalidError, match="the weights were lost with cpu"):
        treadle.linear(X, weights)


def test_threads_get_their_own_results_and_errors(device):
    q, kv = Dice(0).normal(32, 2, 1, 128, dtype=F16), Dice(1).normal(2, 2048, 128, dtype=F16)
    options = {"device": device, "method": "split", "return_lse": True}  # a device has one scratch

    def work(index):
        with pytest.raises(treadle.InvalidError, match=f"window is {-1 - index}\\b"):
            treadle.scaled_dot_product_attention(q[index], kv, kv, window=-1 - index, **options)
        return treadle.scaled_dot_product_attention(q[index], kv, kv, **options)[0]

    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(work, range(len(q))))
    for index, result in enumerate(results):
        oracle.assert_same_bits(result, work(index))


def test_a_child_forked_while_the_device_is_busy_opens_its_own(run_script):
    result = run_script("""
expected = treadle.rope(x, positions)
treadle._devices._devices["cpu"].lock.acquire()  # as another thread would during a call
if os.fork() == 0:
    signal.alarm(60)
    raise SystemExit(0 if (treadle.rope(x, positions) == expected).all() else 3)
treadle._devices._devices["cpu"].lock.release()
raise SystemExit(os.waitstatus_to_exitcode(os.wait()[1]))
""")
    assert (result.returncode, result.stderr) == (0, "")


def test_exit_while_a_daemon_thread_computes(run_script):
    result = run_script("""
started = threading.Event()
def work():
    while True:
        treadle.rope(x, positions)
        started.set()
threading.Thread(target=work, daemon=True).start()
started.wait()
""")
    assert (result.returncode, result.stderr) == (0, "")


def test_a_missing_library_names_the_remedy(run_script, tmp_path):
    result = run_script("", TREADLE_LIBRARY=str(tmp_path / "absent.so"))
    message = result.stderr.splitlines()[-1]
    assert message.startswith("ImportError") and "absent.so" in message and "pip" in message
