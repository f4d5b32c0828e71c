"""A Hugging Face hub on loopback. As on the real one, large files come from a second server."""

import hashlib
import json
import os
import threading
from collections import namedtuple
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import quote, unquote

NAME, WEIGHTS = "owner/model", "model.safetensors"
Request = namedtuple("Request", "server method file range token")


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        status, headers, body = self.server.hub.answer(self)
        headers.setdefault("Content-Length", len(body))
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)
            self.close_connection = len(body) < headers["Content-Length"]

    do_HEAD = do_GET

    def log_message(self, *arguments):
        pass


class MockHub:
    """Serves `files` as the model "owner/model". The attributes make it misbehave."""

    def __init__(self, files):
        self.files = files
        self.commit = "c0" * 20
        self.token = None  # needed to read the model
        self.etag = None  # given for every file, in place of its hash
        self.cuts = []  # the next large bodies break off after this many bytes
        self.refusals = []  # the next requests get this status and error code
        self.meddle = lambda request: None  # may give the status, headers and body of a reply
        self.redirects_small_files = False  # within the hub, as the real one does
        self.honours_ranges = True
        self.padding = b""  # sent after the stated end of a large file
        self.requests = []
        self.servers = [ThreadingHTTPServer(("127.0.0.1", 0), Handler) for _ in range(2)]
        self.url, self.store_url = (f"http://127.0.0.1:{s.server_port}" for s in self.servers)
        for server in self.servers:
            server.hub = self
            threading.Thread(target=server.serve_forever, args=[0.005], daemon=True).start()

    def take_over(self, monkeypatch, home):
        """Replaces the user's own hub, cache and token for the rest of a test."""
        for name in list(os.environ):
            if name.startswith(("HF_", "HUGGING", "TRANSFORMERS_")):
                monkeypatch.delenv(name)
        monkeypatch.setenv("HF_HOME", str(home))
        monkeypatch.setenv("HF_ENDPOINT", self.url)
        monkeypatch.setenv("no_proxy", "127.0.0.1")

    def close(self):
        for server in self.servers:
            server.shutdown()
            server.server_close()

    def downloads(self, file=None):
        """The requests for content, each counted once however it was redirected."""
        gets = [r for r in self.requests if r.method == "GET" and r.server == "hub" and r.file]
        return [request for request in gets if file in (None, request.file)]

    def answer(self, handler):
        model, _, rest = unquote(handler.path).partition("/resolve/")
        revision, _, file = rest.partition("/")
        listing = model.startswith("/api/models/")
        if listing:
            model, _, revision = model.removeprefix("/api/models").partition("/revision/")
        server = "hub" if handler.server is self.servers[0] else "store"
        wanted, token = handler.headers["Range"], handler.headers["Authorization"]
        self.requests.append(Request(server, handler.command, file, wanted, token))
        if reply := self.meddle(self.requests[-1]):
            return reply
        if "Accept-Encoding" not in handler.headers:  # which lets a server compress as it likes
            return 406, {}, b"no"
        if model.startswith("/api/resolve-cache/"):
            return 200, {"ETag": '"of-the-copy"'}, self.files[model.split("/", 3)[3]]
        if server == "store":
            return self.send_large(self.files[file] + self.padding, wanted)
        if self.refusals:
            status, code = self.refusals.pop(0)
            return status, {"X-Error-Code": code}, b"refused"
        if model == "/renamed":
            return 307, {"Location": f"/owner/model/resolve/{quote(rest)}"}, b"moved"
        if model != "/owner/model" or (self.token and token != f"Bearer {self.token}"):
            return 401, {"X-Error-Code": "RepoNotFound"}, b"no"
        if revision not in ("main", self.commit):
            return 404, {"X-Error-Code": "RevisionNotFound"}, b"no"
        if listing:
            siblings = [{"rfilename": name} for name in self.files]
            return 200, {}, json.dumps({"sha": self.commit, "siblings": siblings}).encode()
        headers = {"X-Repo-Commit": self.commit}
        if file not in self.files:
            return 404, {**headers, "X-Error-Code": "EntryNotFound"}, b"no"
        body = self.files[file]
        etag = f'"{self.etag or hashlib.sha256(body).hexdigest()}"'
        if not file.endswith((".safetensors", ".gguf")):
            if self.redirects_small_files:
                headers |= {"X-Linked-Etag": etag, "Location": f"/api/resolve-cache/{quote(file)}"}
                return 307, headers, b"found"
            return 200, {**headers, "ETag": f"W/{etag}"}, body
        headers |= {"X-Linked-Etag": etag, "X-Linked-Size": len(body), "ETag": '"of-the-redirect"'}
        return 302, {**headers, "Location": self.store_url + handler.path}, b"found"

    def send_large(self, body, wanted):
        status, headers = 200, {}
        if wanted and self.honours_ranges:
            start = int(wanted.removeprefix("bytes=").rstrip("-"))
            if start >= len(body):
                return 416, {"Content-Range": f"bytes */{len(body)}"}, b""
            headers["Content-Range"] = f"bytes {start}-{len(body) - 1}/{len(body)}"
            status, body = 206, body[start:]
        headers["Content-Length"] = len(body)
        return status, headers, body[: self.cuts.pop(0)] if self.cuts else body
