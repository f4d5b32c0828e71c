"""The package as pip builds it from a git URL, installed where nothing of the checkout is."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import treadle

pytestmark = pytest.mark.slow

SCRIPT = """
import json, sys, numpy as np, treadle
x = np.float32([[3, 4]])
print(json.dumps({
    "attention": treadle.scaled_dot_product_attention(x, x, x).tolist(),
    "vector": treadle.Embedder(sys.argv[1], "cpu").encode("A cat").tolist(),
}))
"""


def run(*command, **options):
    return subprocess.check_output(command, text=True, **options)


@pytest.fixture(scope="module")
def wheel(root, tmp_path_factory):
    """From a repository of the working tree's files, so that edits count before their commit.

    The other tests judge the kernels, so this build is not optimised.
    """
    pytest.importorskip("scikit_build_core")
    folder = tmp_path_factory.mktemp("wheel")
    run("git", "init", "--quiet", "--bare", folder / "treadle.git")
    git = "git", f"--git-dir={folder}/treadle.git", f"--work-tree={root}"
    run(*git, "add", "--all", cwd=root)
    run(*git, "-c", "user.name=A", "-c", "user.email=a@example.com", "commit", "--message=All")

    pip = sys.executable, *"-m pip wheel --no-index --no-deps --no-build-isolation".split()
    settings = ["cmake.build-type=None", "cmake.define.TREADLE_CUDA=OFF"]
    tools = {"CMAKE_PREFIX_PATH": str(root / ".tools/vulkan")}
    url = f"git+file://{folder}/treadle.git"
    run(*pip, *(f"-C{each}" for each in settings), url, cwd=folder, env=os.environ | tools)
    (made,) = folder.glob(f"treadle-{treadle.__version__}-py3-none-*.whl")
    return made


@pytest.fixture(scope="module")
def home(wheel, tmp_path_factory):
    """A virtual environment with NumPy and the wheel, which pip finds to need nothing else."""
    home = tmp_path_factory.mktemp("home") / "a folder"
    run(sys.executable, "-m", "venv", "--without-pip", home)
    (packages,) = home.glob("lib/*/site-packages")
    for part in Path(np.__file__).parents[1].glob("numpy*"):
        (packages / part.name).symlink_to(part)
    run(sys.executable, "-m", "pip", f"--python={home}/bin/python", "install", "--no-index", wheel)
    return home


def test_the_package_and_the_command_work_outside_the_checkout(home, tiny, tmp_path):
    bare = {"cwd": tmp_path, "env": {}}
    expected = treadle.Embedder(tiny, "cpu").encode("A cat")
    found = json.loads(run(home / "bin/python", "-c", SCRIPT, tiny, **bare))
    assert found["attention"] == [[3, 4]]
    np.testing.assert_allclose(found["vector"], expected, atol=1e-5)

    command = home / "bin/treadle", "embed", "--device", "cpu"
    printed = json.loads(run(*command, "-m", tiny, "A cat", **bare))
    np.testing.assert_allclose(printed["embedding"], expected, atol=1e-5)
    assert subprocess.run(command, capture_output=True, **bare).returncode == 2


@pytest.mark.parametrize("file", ["libtreadle.so", "bin/treadle"])
def test_only_the_c_library_comes_from_the_system(home, file):
    if not shutil.which("ldd"):
        pytest.skip("there is no ldd")
    (package,) = home.glob("lib/*/site-packages/treadle")
    assert (package / "py.typed").is_file()
    needs = [line.split(" => ") for line in run("ldd", package / file, env={}).splitlines()]
    outside = {
        need[0].strip().partition(".")[0]
        for need in needs
        if need[1:] and str(package) not in need[1]
    }
    assert outside <= {"libc", "libm", "libdl", "libpthread"}
