"""The package as a whole: its names, its documentation, and installing it."""

import inspect
import os
import re
import subprocess
import sys

import pytest

import treadle

PAGED = """query key_cache value_cache num_kv_heads scale block_tables seq_lens block_size
max_seq_len alibi_slopes kv_cache_dtype k_scale v_scale tp_rank=0 blocksparse_local_blocks=0
blocksparse_vert_stride=0 blocksparse_block_size=64 blocksparse_head_sliding_step=0"""
WRITE = "key value key_cache value_cache slot_mapping kv_cache_dtype k_scale v_scale"

# What may be passed by position, before `device`. Callers depend on these for ever.
SIGNATURES = {
    "scaled_dot_product_attention": (
        "q k v attn_mask=None is_causal=False scale=None enable_gqa=False softcap=0.0"
    ),
    "merge_attention": "parts lses",
    "paged_attention_v1": f"out {PAGED}",
    "paged_attention_v2": f"out exp_sums max_logits tmp_out {PAGED}",
    "reshape_and_cache": WRITE,
    "reshape_and_cache_flash": WRITE,
    "copy_blocks": "key_caches value_caches block_mapping",
    "swap_blocks": "src dst block_mapping",
    "convert_fp8": "output input scale=1.0 kv_dtype='fp8'",
    "rope": "x positions base=10000.0 neox=True",
    "dequantize": "blocks format shape",
    "quantized_matmul": "x blocks format shape",
}
ERRORS = "Error", "InvalidError", "UnsupportedError", "OutOfMemoryError", "DeviceLostError"


def test_public_names():
    assert {name for name in vars(treadle) if name[0] != "_"} == {*SIGNATURES, *ERRORS}
    assert set(treadle.__all__) == {*SIGNATURES, *ERRORS, "__version__"}


@pytest.mark.parametrize("name", SIGNATURES)
def test_signatures(name):
    parameters = inspect.signature(getattr(treadle, name)).parameters.values()
    positional = [p for p in parameters if p.kind == p.POSITIONAL_OR_KEYWORD]
    written = [str(p.replace(annotation=p.empty)) for p in positional]
    assert written == [*SIGNATURES[name].split(), "device=None"]


def test_the_documented_snippets_run(root):
    snippets = re.findall(r"```python\n(.*?)```", (root / "docs/python.md").read_text(), re.S)
    assert snippets
    for snippet in snippets:
        exec(snippet, {})


def test_pytorch_is_not_imported(child_environment):
    script = "import sys, treadle; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], env=child_environment).returncode == 0


@pytest.mark.slow
def test_pip_installs_a_package_that_works_outside_the_checkout(root, tmp_path):
    pytest.importorskip("scikit_build_core")
    install = "-m pip install --quiet --no-index --no-deps --no-build-isolation --target".split()
    subprocess.run([sys.executable, *install, tmp_path, root], check=True)
    assert (tmp_path / "treadle/py.typed").is_file()
    assert (tmp_path / f"treadle-{treadle.__version__}.dist-info").is_dir()

    script = """
import numpy as np, treadle
x = np.float32([[3, 4]])
print(treadle.__file__, treadle.scaled_dot_product_attention(x, x, x).tolist())
"""
    environment = {name: os.environ[name] for name in os.environ.keys() - {"TREADLE_LIBRARY"}}
    command = [sys.executable, "-c", script]
    printed = subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)
    assert printed == f"{tmp_path / 'treadle/__init__.py'} [[3.0, 4.0]]\n"
