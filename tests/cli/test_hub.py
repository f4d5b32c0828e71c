"""Models by name: what is downloaded, where it is kept, and what happens when that goes wrong."""

import fcntl
import hashlib
import json
import os
import shutil
import subprocess
import sys

import pytest
from huggingface_hub import hf_hub_download, scan_cache_dir, try_to_load_from_cache
from mock_hub import NAME, WEIGHTS
from safetensors.numpy import load, save


def module_list(pooling_folder):
    kinds = {"": "Transformer", pooling_folder: "Pooling", "2_Normalize": "Normalize"}
    modules = [{"path": p, "type": f"sentence_transformers.models.{k}"} for p, k in kinds.items()]
    return json.dumps(modules).encode()


def test_only_what_is_needed_is_downloaded_and_only_once(treadle, fetch, hub, embed):
    treadle("tokenize", "-m", NAME, "text")
    assert [request.file for request in hub.downloads()] == ["tokenizer.json"]
    assert fetch().stdout == embed("text").stdout
    assert [r.file for r in hub.downloads()] == ["tokenizer.json", "config.json", WEIGHTS]
    hub.requests.clear()
    assert fetch().stdout == fetch(env={"HF_HUB_OFFLINE": "1"}).stdout == embed("text").stdout
    assert hub.requests == []


def test_generation_gets_its_own_settings_before_the_weights(treadle, hub):
    settings = ["tokenizer_config.json", "special_tokens_map.json"]
    settings += ["chat_template.jinja", "generation_config.json"]
    hub.files |= {name: json.dumps({name: 1}).encode() for name in [*settings, "modules.json"]}
    refused = treadle("generate", "--device", "cpu", "-m", NAME, "text", check=False)
    assert refused.returncode == 1  # as an encoder cannot generate
    assert [r.file for r in hub.downloads()] == ["config.json", "tokenizer.json", *settings]


def test_modules_and_shards(fetch, hub, embed):
    tensors = list(load(hub.files.pop(WEIGHTS)).items())
    shards = {"a.safetensors": dict(tensors[::2]), "b #2.safetensors": dict(tensors[1::2])}
    index = {"weight_map": {name: file for file in shards for name in shards[file]}}
    hub.files |= {file: save(shard) for file, shard in shards.items()}
    hub.files[WEIGHTS + ".index.json"] = json.dumps(index).encode("utf-8-sig")
    assert fetch().stdout == embed("text").stdout

    hub.commit = "c1" * 20
    hub.files["modules.json"] = module_list("1_Pooling")
    hub.files["1_Pooling/config.json"] = b'{"word_embedding_dimension": 16}'
    (hub.folder / "refs/main").unlink()
    assert sum(x * x for x in json.loads(fetch().stdout)["embedding"]) == pytest.approx(1)
    assert len(hub.downloads("a.safetensors")) == 1  # the new commit shares the blob


def test_huggingface_hub_reads_our_cache(fetch, hub):
    fetch()
    path = hf_hub_download(NAME, WEIGHTS, cache_dir=hub.cache, local_files_only=True)
    assert os.readlink(path) == f"../../blobs/{hub.blob.name}"
    known_absent = try_to_load_from_cache(NAME, "modules.json", cache_dir=hub.cache)
    assert known_absent is not None and not isinstance(known_absent, str)
    scan = scan_cache_dir(hub.cache)
    assert not scan.warnings and [list(repo.refs) for repo in scan.repos] == [["main"]]


def test_we_read_the_cache_of_huggingface_hub(fetch, hub):
    for file in ["config.json", "tokenizer.json", WEIGHTS]:
        hf_hub_download(NAME, file, cache_dir=hub.cache, endpoint=hub.url, token=False)
    hub.requests.clear()
    offline = fetch(env={"HF_HUB_OFFLINE": "true"})
    assert "warning" in offline.stderr and "modules.json" in offline.stderr
    assert hub.requests == []
    hub.refusals = [(403, "")]
    assert "warning" in fetch().stderr
    online = fetch()
    assert online.stdout == offline.stdout and "warning" not in online.stderr
    assert hub.downloads() == []


@pytest.mark.parametrize(
    ("variable", "value", "place"),
    [
        ("HOME", "{}", ".cache/huggingface/hub"),
        ("XDG_CACHE_HOME", "{}/x", "x/huggingface/hub"),
        ("HF_HOME", "~/h", "h/hub"),
        ("HF_HUB_CACHE", "{}/c", "c"),
    ],
)
def test_where_the_cache_is(fetch, tmp_path, variable, value, place):
    unset = {"HF_HOME": None, "XDG_CACHE_HOME": None, "HOME": tmp_path}
    fetch(env={**unset, variable: value.format(tmp_path)})
    assert (tmp_path / place / "models--owner--model/refs/main").is_file()


@pytest.mark.parametrize("source", ["variable", "utf-8", "utf-8-sig", "utf-16"])
def test_the_token_goes_to_the_hub_alone(fetch, refusal, hub, source):
    hub.token = "made-up"
    assert "set HF_TOKEN" in refusal()
    if source != "variable":
        hub.cache.parent.mkdir(exist_ok=True)
        (hub.cache.parent / "token").write_text("made-up\r\n", source)
    fetch("renamed", env={"HF_TOKEN": "made-up" if source == "variable" else None})
    assert [request.token for request in hub.requests if request.server == "store"] == [None]


@pytest.mark.parametrize("honours_ranges", [True, False])
def test_cut_connections_are_resumed(fetch, hub, honours_ranges):
    hub.cuts, hub.honours_ranges = [1000, 0, 2000], honours_ranges
    hub.refusals = [(503, "")]
    fetch()
    last = "bytes=3000-" if honours_ranges else "bytes=2000-"
    assert [r.range for r in hub.downloads(WEIGHTS)] == [None, "bytes=1000-", "bytes=1000-", last]
    assert hub.blob.read_bytes() == hub.files[WEIGHTS]


def test_a_later_run_resumes(fetch, refusal, hub):
    hub.cuts = [1234] + [0] * 99
    assert "got 1234 of" in refusal()
    assert not hub.blob.exists()
    hub.cuts = []
    fetch()
    assert hub.downloads(WEIGHTS)[-1].range == "bytes=1234-"
    assert hub.blob.read_bytes() == hub.files[WEIGHTS]
    assert not list(hub.folder.glob("blobs/*.incomplete"))


def test_a_file_of_another_size_is_not_kept(refusal, hub):
    hub.padding = b"more"
    assert "sent more than" in refusal()
    assert not list(hub.folder.glob(f"blobs/{hub.blob.name}*"))


def test_a_locked_blob_is_waited_for(program, hub):
    lock = hub.cache / ".locks/models--owner--model" / f"{hub.blob.name}.lock"
    lock.parent.mkdir(parents=True)
    words = [program, "embed", "--device", "cpu", "-m", NAME, "text"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with lock.open("w") as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        job = subprocess.Popen(words, text=True, **pipes)
        assert any("waiting" in line for line in job.stderr)
        hub.blob.write_bytes(hub.files[WEIGHTS])
    job.communicate(timeout=60)
    assert job.returncode == 0 and hub.downloads(WEIGHTS) == []


def test_refusals_name_the_cause(refusal, hub):
    assert "check the name" in refusal("owner/other")
    assert "HF_HUB_OFFLINE" in refusal(env={"HF_HUB_OFFLINE": "1"})
    assert "must start with" in refusal(env={"HF_ENDPOINT": "127.0.0.1"})
    hub.refusals = [(403, "GatedRepo")]
    assert "gated" in refusal()
    hub.refusals = [(404, "")]
    assert "HTTP 404" in refusal()
    assert not hub.cache.exists()
    del hub.files[WEIGHTS]
    assert "only as safetensors" in refusal()
    del hub.files["tokenizer.json"]
    hub.commit = "c1" * 20
    assert "no tokenizer.json" in refusal()


@pytest.mark.parametrize("name", ["./none", "/none", "a/b/c", "../a", "a/", "a--b/c", "a/b?c"])
def test_other_paths_are_not_sent_to_the_hub(refusal, hub, name):
    assert "give a model's folder" in refusal(name)
    assert hub.requests == []


@pytest.mark.skipif(sys.platform != "linux", reason="hides libcurl with LD_LIBRARY_PATH")
def test_only_a_download_needs_libcurl(fetch, refusal, tmp_path):
    for name in ["libcurl.so.4", "libcurl-gnutls.so.4"]:
        (tmp_path / name).write_text("not a library")
    assert "downloads need libcurl" in refusal(env={"LD_LIBRARY_PATH": tmp_path})
    assert fetch().stdout == fetch(env={"LD_LIBRARY_PATH": tmp_path}).stdout


@pytest.mark.parametrize(
    ("file", "known", "unknown"),
    [("config.json", "bert", "mpnet"), ("tokenizer.json", "BPE", "Unigram")],
)
def test_an_unsupported_model_is_refused_before_its_weights(refusal, hub, file, known, unknown):
    hub.files[file] = hub.files[file].replace(known.encode(), unknown.encode())
    assert f'"{unknown}"' in refusal()
    assert hub.downloads(WEIGHTS) == []


def test_the_remedy_for_a_damaged_cache_works(fetch, refusal, hub):
    whole = fetch().stdout
    hub.blob.write_bytes(hub.files[WEIGHTS][:-1])
    assert f"(delete {hub.folder}, and run again)" in refusal()
    shutil.rmtree(hub.folder)
    assert fetch().stdout == whole


def test_a_missing_gguf_file_is_not_looked_for_on_the_hub(refusal):
    assert "model.gguf: No such file" in refusal("model.gguf")


@pytest.mark.parametrize("part", ["commit", "etag", "module", "shard"])
def test_names_from_the_hub_stay_inside_the_cache(refusal, hub, tmp_path, part):
    outside = "../../../escaped"
    hub.files[outside] = hub.files[outside + "/config.json"] = b"{}"
    if part == "module":
        hub.files["modules.json"] = module_list(outside)
    elif part == "shard":
        del hub.files[WEIGHTS]
        hub.files[WEIGHTS + ".index.json"] = json.dumps({"weight_map": {"a": outside}}).encode()
    else:
        setattr(hub, part, outside)
    assert ("leads outside" if part in ("module", "shard") else "no valid") in refusal()
    assert not list(tmp_path.rglob("escaped*"))


@pytest.mark.slow
def test_the_real_hub(treadle, tmp_path):
    name = "sentence-transformers/all-MiniLM-L6-v2"
    words = ["embed", "--device", "cpu", "-m", name, "text"]
    first = treadle(*words, env={"HF_HUB_CACHE": tmp_path})
    assert "downloading model.safetensors" in first.stderr
    assert len(json.loads(first.stdout)["embedding"]) == 384
    again = treadle(*words, env={"HF_HUB_CACHE": tmp_path, "HF_HUB_OFFLINE": "1"})
    assert again.stdout == first.stdout and "warning" not in again.stderr
    with open(hf_hub_download(name, WEIGHTS, cache_dir=tmp_path, local_files_only=True), "rb") as f:
        assert hashlib.sha256(f.read()).hexdigest() == os.path.basename(os.path.realpath(f.name))
