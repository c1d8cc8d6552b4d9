"""A Hub on loopback, with repositories that can be made, written, read and kept private."""

import base64
import hashlib
import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

TOKEN = "hf_made_up"


class Handler(BaseHTTPRequestHandler):
    def answer(self):
        hub, parts = self.server, unquote(urlsplit(self.path).path).strip("/").split("/")
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        signed_in = self.headers.get("Authorization") == f"Bearer {TOKEN}"
        hub.requests.append((self.command, self.path))
        match parts:
            case [owner, name, "resolve", _, file]:
                repo = hub.repos.get(f"{owner}/{name}")
                if not repo or (repo["private"] and not signed_in):
                    return self.send(b"", 401, {"X-Error-Code": "RepoNotFound"})
                return self.send(repo["files"][file])
            case ["blobs", digest]:
                hub.blobs[digest] = body
                return self.send(b"")
            case _ if not signed_in:
                return self.send(b"", 401)
        return self.send(json.dumps(self.api(hub, parts, body)).encode())

    def api(self, hub, parts, body):
        match parts:
            case ["api", "repos", "create"]:
                asked = json.loads(body)
                repo = f"{asked['organization']}/{asked['name']}"
                private = asked.get("private") or asked.get("visibility") == "private"
                hub.repos.setdefault(repo, {"private": private, "files": {}})
                return {"url": f"{hub.address}/{repo}"}
            case ["api", "models", owner, name]:
                repo = hub.repos[f"{owner}/{name}"]
                files = [{"rfilename": file} for file in repo["files"]]
                return {"id": f"{owner}/{name}", "private": repo["private"], "siblings": files}
            case ["api", "models", _, _, "preupload", _]:
                paths = [file["path"] for file in json.loads(body)["files"]]
                modes = {path: "regular" if path.endswith(".md") else "lfs" for path in paths}
                return {
                    "files": [{"path": p, "uploadMode": m, "shouldIgnore": False} for p, m in modes.items()]
                }
            case [_, _, "info", "lfs", "objects", "batch"]:
                return {
                    "objects": [
                        each | {"actions": {"upload": {"href": f"{hub.address}/blobs/{each['oid']}"}}}
                        for each in json.loads(body)["objects"]
                    ]
                }
            case ["api", "models", owner, name, "commit", _]:
                for file in (json.loads(line)["value"] for line in body.splitlines()[1:]):
                    content = hub.blobs[file["oid"]] if "oid" in file else base64.b64decode(file["content"])
                    hub.repos[f"{owner}/{name}"]["files"][file["path"]] = content
                commit = hashlib.sha1(body).hexdigest()
                return {"commitOid": commit, "commitUrl": f"{hub.address}/{owner}/{name}/commit/{commit}"}
        return {}

    def send(self, content, status=200, headers=None):
        self.send_response(status)
        for name, value in {"Content-Length": len(content), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else content)

    do_HEAD = do_GET = do_POST = do_PUT = answer

    def log_message(self, *arguments):
        pass


@contextmanager
def serving(home):
    """`environment` points another process at it, with no token."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as hub:
        address = f"http://127.0.0.1:{hub.server_port}"
        environment = {
            "HF_ENDPOINT": address,
            "HF_HOME": str(home),
            "HF_HUB_DISABLE_XET": "1",
            "HF_TOKEN": "",
        }
        vars(hub).update(address=address, environment=environment, repos={}, blobs={}, requests=[])
        threading.Thread(target=hub.serve_forever, args=(0.01,), daemon=True).start()
        yield hub
        hub.shutdown()
