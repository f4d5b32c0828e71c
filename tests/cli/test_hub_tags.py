"""Names such as owner/model:Q4_K_M: which GGUF file they choose, and what is said if none."""

import json

import pytest
from gguf_files import convert
from huggingface_hub import hf_hub_download
from mock_hub import NAME

OFFLINE = {"HF_HUB_OFFLINE": "1"}

OTHERS = [
    "m-BF16.gguf",
    "m-Q4_0_4_4.gguf",
    "m-Q4_K_S.gguf",
    "m-UD-Q6_K_XL.gguf",
    "mmproj-m-F16.gguf",
    "m-F16.txt",
]


@pytest.fixture(scope="module")
def publish(tiny, tmp_path_factory):
    """Gives the files of the tiny model under a name, whole or in parts."""
    vocabulary = json.loads((tiny / "tokenizer.json").read_text())["model"]["vocab"]
    # The `gguf` package writes no empty list, so the row of [CLS] becomes the token of one merge.
    keys = {"tokens": [*vocabulary, "at"], "token_type": [1] * 257, "merges": ["a t"]}
    keys = {f"tokenizer.ggml.{key}": value for key, value in keys.items()}

    def run(name, **options):
        folder = tmp_path_factory.mktemp("published")
        (folder / name).parent.mkdir(exist_ok=True)
        convert(tiny, folder / name, changes=keys, **options)
        return {str(p.relative_to(folder)): p.read_bytes() for p in sorted(folder.rglob("*.gguf"))}

    return run


@pytest.fixture
def hub(hub):
    """With no sound file, so a run that succeeds has chosen the one that a test adds."""
    hub.files = {name: name.encode() for name in OTHERS}
    return hub


def downloaded(hub):
    return [request.file for request in hub.downloads()]


@pytest.mark.parametrize(
    ("file", "tag"),
    [
        ("m-Q4_K_M.gguf", "Q4_K_M"),
        ("m.q4_k_m.gguf", "Q4_K_M"),
        ("m_Q4_0.gguf", "q4_0"),
        ("m-f16.gguf", "F16"),
        ("m-Q6_K-imat.gguf", "Q6_K"),
        ("Q8_0/model.gguf", "Q8_0"),
        ("m-Q8_0.gguf", "m-Q8_0.gguf"),
    ],
)
def test_a_tag_chooses_one_file_which_is_then_cached(fetch, hub, publish, file, tag):
    hub.files |= publish(file)
    first = fetch(f"{NAME}:{tag}").stdout
    assert downloaded(hub) == [file]
    hub.requests.clear()
    assert fetch(f"{NAME}:{tag}").stdout == fetch(f"{NAME}:{tag}", env=OFFLINE).stdout == first
    assert hub.requests == []


def test_split_files_in_a_folder(treadle, fetch, refusal, hub, publish):
    parts = publish("Q5_K_M/m-Q5_K_M.gguf", split_max_tensors=8)
    assert len(parts) == 3
    hub.files |= parts | publish("m-Q8_0.gguf") | publish("m-Q8_0.gguf", split_max_tensors=8)
    treadle("tokenize", "-m", f"{NAME}:Q5_K_M", "text")
    assert downloaded(hub) == list(parts)[:1]
    assert "00002-of-00003.gguf is missing" in refusal(f"{NAME}:Q5_K_M", env=OFFLINE)
    assert fetch(f"{NAME}:Q5_K_M").stdout == fetch(f"{NAME}:Q8_0").stdout
    assert downloaded(hub) == [*parts, "m-Q8_0.gguf"]


def test_refusals_list_tags_that_work(fetch, refusal, hub, publish):
    tags = "BF16, Q4_0_4_4, Q4_K_S, Q6_K_XL\n"
    assert f"it has no Q4_K file; choose one of {tags}" in refusal(f"{NAME}:Q4_K")
    assert f"as in {NAME}:BF16; it has {tags}" in refusal()
    hub.files |= publish("m-Q4_K_S-imat.gguf") | {"../m-Q4_K_S.gguf": b"outside"}
    assert "are q4_k_s; choose one of imat, m-Q4_K_S.gguf\n" in refusal(f"{NAME}:q4_k_s")
    assert downloaded(hub) == []
    fetch(f"{NAME}:imat")
    assert f"(delete {hub.folder}, and run again)" in refusal(f"{NAME}:m-Q4_K_S.gguf")


def test_other_refusals_name_the_cause(refusal, hub):
    assert "check the name" in refusal("owner/other:Q8_0")
    assert "not in the cache" in refusal(f"{NAME}:Q8_0", env=OFFLINE)
    assert "give a model's folder" in refusal(f"{NAME}:")
    hub.files = {"model.safetensors": b""}
    assert 'no GGUF file; leave out ":Q8_0"' in refusal(f"{NAME}:Q8_0")
    hub.commit = "../escaped"
    assert "no valid commit" in refusal(f"{NAME}:Q8_0")


def test_the_cache_of_huggingface_hub_serves_offline(fetch, refusal, hub, publish):
    hub.files |= publish("m-Q8_0.gguf")
    hf_hub_download(NAME, "m-Q8_0.gguf", cache_dir=hub.cache, endpoint=hub.url, token=False)
    fetch(f"{NAME}:Q8_0", env=OFFLINE)
    assert "is set: it has no BF16 file; choose one of Q8_0" in refusal(f"{NAME}:BF16", env=OFFLINE)
    assert "the cache has Q8_0" in refusal(env=OFFLINE)


def test_a_busy_hub_is_asked_again_for_a_private_model(fetch, hub, publish):
    hub.files |= publish("m-Q8_0.gguf")
    hub.token, hub.refusals = "made-up", [(503, "")]
    fetch(f"{NAME}:Q8_0", env={"HF_TOKEN": "made-up"})
    assert downloaded(hub) == ["m-Q8_0.gguf"]
