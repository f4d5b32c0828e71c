"""The package as a whole: its names and its documentation."""

import inspect
import re
import subprocess
import sys
from pathlib import Path

import pytest

import treadle

ROOT = Path(__file__).resolve().parents[2]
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
    "attention": "q k v",
    "linear": "x w bias=None",
    "gather": "ids table",
    "elementwise": "function a b=None",
    "softmax": "x scale=1.0",
    "rms_norm": "x weight=None eps=1e-06",
    "layer_norm": "x weight=None bias=None eps=1e-05",
    "pool": "x starts pooling='mean'",
    "Weights": "blocks format=None shape=None",
    "Embedder": "model",
    "Generator": "model",
}
ERRORS = "Error", "InvalidError", "UnsupportedError", "OutOfMemoryError", "DeviceLostError"
OTHERS = *ERRORS, "FileError", "register_with_transformers"


def test_public_names():
    assert {name for name in vars(treadle) if name[0] != "_"} == {*SIGNATURES, *OTHERS}
    assert set(treadle.__all__) == {*SIGNATURES, *OTHERS, "__version__"}


@pytest.mark.parametrize("name", SIGNATURES)
def test_signatures(name):
    parameters = inspect.signature(getattr(treadle, name)).parameters.values()
    positional = [p for p in parameters if p.kind == p.POSITIONAL_OR_KEYWORD]
    written = [str(p.replace(annotation=p.empty)) for p in positional]
    assert written == [*SIGNATURES[name].split(), "device=None"]


def snippets():
    """Those that load a model are slow, and those that name CUDA need it."""
    text = (ROOT / "docs/python.md").read_text()
    for index, snippet in enumerate(re.findall(r"```python\n(.*?)```", text, re.S)):
        marks = [pytest.mark.slow] if re.search("MiniLM|SmolLM|torch.compile", snippet) else []
        yield pytest.param(snippet, id=str(index), marks=marks)


@pytest.mark.parametrize("snippet", list(snippets()))
def test_the_documented_snippets_run(snippet, request):
    if '"cuda"' in snippet:
        request.getfixturevalue("gpu")
    exec(snippet, {})


def test_pytorch_is_not_imported(child_environment):
    script = "import sys, treadle; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], env=child_environment).returncode == 0
