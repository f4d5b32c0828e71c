"""Downloads that go wrong: a busy or lying server, a kill, a full disk, a shared cache."""

import hashlib
import resource
import shutil
import subprocess
import threading
from pathlib import Path

import pytest
from huggingface_hub import hf_hub_download
from mock_hub import NAME, WEIGHTS


def answer_with(hub, reply, times=99, **fields):
    """The next requests that have these fields get `reply`."""
    replies = [reply] * times

    def meddle(request):
        if replies and all(getattr(request, name) == value for name, value in fields.items()):
            status, headers = replies.pop()
            return status, dict(headers), b"a page"
        return None

    hub.meddle = meddle


def partial_of(hub):
    return Path(f"{hub.blob}.incomplete")


def leave_partial(hub, content):
    hub.blob.parent.mkdir(parents=True)
    partial_of(hub).write_bytes(content)


@pytest.fixture
def start(program, hub):
    jobs = []

    def run():
        words = [program, "embed", "--device", "cpu", "-m", NAME, "text"]
        jobs.append(subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE))
        return jobs[-1]

    yield run
    for job in jobs:
        job.kill()
        job.communicate()


def test_small_files_keep_the_hubs_name_through_its_own_redirect(fetch, hub):
    hub.redirects_small_files, hub.token = True, "made-up"
    fetch("renamed", env={"HF_TOKEN": hub.token})
    link = hub.cache / "models--renamed/snapshots" / hub.commit / "config.json"
    assert link.resolve().name == hashlib.sha256(hub.files["config.json"]).hexdigest()
    assert all(request.token for request in hub.requests if request.server == "hub")


def test_another_server_cannot_overrule_the_hub(fetch, hub):
    body = hub.files["config.json"]
    own = {"X-Repo-Commit": hub.commit, "X-Linked-Etag": '"true"'}
    replies = {
        "hub": (302, {**own, "Location": f"{hub.store_url}/x/resolve/main/config.json"}, b""),
        "store": (200, {"X-Repo-Commit": "c1" * 20, "X-Linked-Etag": '"false"'}, body),
    }
    hub.meddle = lambda request: request.file == "config.json" and replies[request.server]
    fetch()
    assert (hub.folder / "refs/main").read_text() == hub.commit
    assert (hub.folder / "blobs/true").read_bytes() == body


def test_redirects_that_lead_nowhere_are_refused(refusal, hub, tmp_path):
    answer_with(hub, (307, {"Location": "again"}))
    assert "more than 10 redirects" in refusal()
    answer_with(hub, (302, {"Location": (tmp_path / "secret").as_uri()}))
    assert "insecure redirect" in refusal()


def test_a_stored_token_can_be_held_back(fetch, hub):
    hub.cache.parent.mkdir(exist_ok=True)
    (hub.cache.parent / "token").write_text("made-up")
    fetch(env={"HF_HUB_DISABLE_IMPLICIT_TOKEN": "1"})
    assert not any(request.token for request in hub.requests)


@pytest.mark.parametrize(
    ("status", "headers", "server", "words"),
    [
        (401, {"X-Error-Message": 'Invalid "token"'}, "hub", 'HTTP 401: Invalid "token"'),
        (404, {"X-Error-Code": "RevisionNotFound"}, "hub", "no branch main"),
        (429, {"RateLimit": '"resolvers";r=0;t=301'}, "hub", "in 301 s, or set HF_TOKEN"),
        (503, {"Retry-After": "9" * 30}, "hub", "HTTP 503; try again in"),
        (403, {}, "store", "to which the hub redirects, answered HTTP 403"),
    ],
)
def test_a_refusal_is_explained_and_not_retried(refusal, hub, status, headers, server, words):
    answer_with(hub, (status, headers), times=1, server=server)
    assert words in refusal()


def test_a_busy_hub_is_waited_for(fetch, hub):
    answer_with(hub, (429, {"RateLimit": '"resolvers";r=0;t=1'}), times=1, method="GET")
    hub.refusals = [(408, "")]
    assert "waiting 1 s, as the server asks (HTTP 429)" in fetch().stderr


def test_a_busy_hub_is_not_waited_for_if_the_cache_can_serve(fetch, hub):
    fetch()
    shutil.rmtree(hub.folder / ".no_exist")
    hub.requests.clear()
    answer_with(hub, (429, {"Retry-After": "60"}))
    assert "goes on without" in fetch().stderr and len(hub.requests) == 1


def test_a_connection_that_stays_silent_is_tried_again(fetch, hub):
    again = threading.Event()

    def stall_once(request):
        if request.server == "store" and len(hub.downloads(WEIGHTS)) == 1:
            again.wait(60)

    hub.meddle = stall_once
    fetch(env={"HF_HUB_DOWNLOAD_TIMEOUT": 1})
    again.set()
    assert len(hub.downloads(WEIGHTS)) >= 2


def test_a_passing_404_does_not_hide_a_needed_file_for_good(fetch, refusal, hub):
    answer_with(hub, (404, {}), times=1, file="tokenizer.json")
    assert "no tokenizer.json" in refusal()
    fetch()
    assert not list(hub.folder.glob(".no_exist/*/tokenizer.json"))


def test_a_file_that_the_hub_described_is_not_taken_for_absent(refusal, hub):
    hub.redirects_small_files = True
    hub.files["tokenizer_config.json"] = b"{}"

    def lose_the_copy(_):
        redirected = [request.file for request in hub.requests[-2:]]
        return redirected == ["tokenizer_config.json", ""] and (404, {}, b"")

    hub.meddle = lose_the_copy
    assert "HTTP 404" in refusal()
    assert not (hub.folder / ".no_exist").exists()


@pytest.mark.parametrize("kept", [0.5, 1])
def test_holes_in_an_earlier_download_are_found(fetch, hub, kept):
    whole = hub.files[WEIGHTS]
    leave_partial(hub, (whole[:1000] + b"\xff" * 10 + whole[1010:])[: int(kept * len(whole))])
    assert "do not fit" in fetch().stderr
    assert hub.blob.read_bytes() == whole


@pytest.mark.parametrize("size", [55, 56, 64])
def test_sound_pieces_are_kept_at_any_length(treadle, hub, size):
    body = hub.files["tokenizer.json"]
    body = hub.files["tokenizer.json"] = body + b" " * ((size - len(body)) % 64)
    hub.redirects_small_files = True
    hub.blob = hub.blob.with_name(hashlib.sha256(body).hexdigest())
    leave_partial(hub, body)
    treadle("tokenize", "-m", NAME, "text")
    assert hub.downloads() == []


def test_pieces_that_never_fit_are_not_kept(refusal, hub):
    hub.cuts = [1000, 1 << 30, 1000]
    wrong = bytes(len(hub.files[WEIGHTS]))
    hub.meddle = lambda request: request.server == "store" and hub.send_large(wrong, request.range)
    assert "another hash" in refusal()
    assert not list(hub.folder.glob(f"blobs/{hub.blob.name}*"))


def test_a_file_that_changes_during_its_download_is_not_spliced(fetch, refusal, hub):
    whole, hub.cuts = hub.files[WEIGHTS], [1000]

    def change(request):
        if request.range:
            hub.files[WEIGHTS] = whole[:-4] + bytes(4)

    hub.meddle = change
    assert "another file" in refusal()
    assert not list(hub.folder.glob(f"blobs/{hub.blob.name}*"))
    fetch()
    assert (hub.folder / "snapshots" / hub.commit / WEIGHTS).read_bytes() == hub.files[WEIGHTS]


def test_a_file_shorter_than_stated_leaves_nothing_to_resume(refusal, hub):
    short = hub.files[WEIGHTS][:-1]
    hub.meddle = lambda request: request.server == "store" and hub.send_large(short, request.range)
    assert "fewer than" in refusal()
    assert not partial_of(hub).exists()


def test_a_killed_download_is_taken_over_by_the_process_that_waited(start, hub, embed):
    hub.cuts, stalled, killed = [1000], threading.Event(), threading.Event()

    def stall(request):
        if request.range and not stalled.is_set():
            stalled.set()
            killed.wait(60)

    hub.meddle = stall
    first = start()
    assert stalled.wait(60)
    second = start()
    assert any(b"waiting for another download" in line for line in second.stderr)
    first.kill()
    first.wait()
    killed.set()
    assert second.stdout.read().decode() == embed("text").stdout
    assert [r.range for r in hub.downloads(WEIGHTS)] == [None, "bytes=1000-", "bytes=1000-"]


def test_processes_that_start_together_download_each_file_once(start, hub, embed):
    hub.folder.mkdir(parents=True)
    (hub.folder / ".main.0").write_text("another's")
    jobs = [start() for _ in range(3)]
    hf_hub_download(NAME, WEIGHTS, cache_dir=hub.cache, endpoint=hub.url, token=False)
    assert {job.stdout.read().decode() for job in jobs} == {embed("text").stdout}
    stored = [r for r in hub.requests if r.server == "store" and r.method == "GET"]
    assert len(stored) == len(hub.downloads("config.json")) == 1
    assert [path.read_text() for path in hub.folder.glob(".main*")] == ["another's"]


def test_a_full_disk_is_named_and_what_fitted_is_kept(fetch, refusal, hub):
    room = len(hub.files[WEIGHTS]) - 100
    assert room > len(hub.files["tokenizer.json"])
    limit = {
        "preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
        "restore_signals": False,  # SIGXFSZ stays ignored, so the write fails
    }
    assert f"cannot write to {partial_of(hub)}" in refusal(**limit)
    assert not (hub.folder / "refs").exists()
    fetch()
    assert hub.downloads(WEIGHTS)[-1].range == f"bytes={room}-"


def test_a_cache_that_has_all_need_not_be_written(fetch, hub):
    whole = fetch().stdout
    shutil.rmtree(hub.folder / ".no_exist")
    (hub.folder / ".no_exist").touch()  # which even root cannot write into
    before = (hub.folder / "refs/main").stat()
    assert fetch().stdout == whole
    assert (hub.folder / "refs/main").stat().st_mtime_ns == before.st_mtime_ns
