"""An S3 server in memory, which fails on request. It answers as Amazon's API reference says."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit
from xml.etree import ElementTree
from xml.sax.saxutils import escape

CODES = {403: "AccessDenied", 404: "NoSuchKey", 500: "InternalError", 503: "ServiceUnavailable"}


@contextmanager
def serving():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.objects = {}
        #: For a method and a key: the status to answer, or a function of the true content.
        server.faults = {}
        server.environment = {
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{server.server_port}",
            "AWS_ACCESS_KEY_ID": "toy",
            "AWS_SECRET_ACCESS_KEY": "toy",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_MAX_ATTEMPTS": "1",
        }
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def tag(name, *parts, **texts):
    inner = "".join([*parts, *(f"<{k}>{escape(str(text))}</{k}>" for k, text in texts.items())])
    return f"<{name}>{inner}</{name}>"


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def answer(self):
        url, objects = urlsplit(self.path), self.server.objects
        key = unquote(url.path[1:].partition("/")[2])
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        fault = self.server.faults.get((self.command, key), bytes)
        if isinstance(fault, int):
            self.refuse(fault)
        elif self.command == "POST":
            self.delete_objects(body)
        elif not key:
            self.list_objects(parse_qs(url.query).get("prefix", [""])[0])
        elif self.command == "PUT":
            source = unquote(self.headers.get("x-amz-copy-source", "")).partition("/")[2]
            objects[key] = objects[source] if source else body
            self.send(tag("CopyObjectResult").encode() if source else b"")
        elif self.command == "DELETE":
            objects.pop(key, None)
            self.send(b"", 204)
        elif key in objects:
            self.send(fault(objects[key]))
        else:
            self.refuse(404)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = answer  # noqa: N815

    def delete_objects(self, request):
        """The request succeeds, and its answer lists the keys that were refused."""
        keys, refusals = [key.text for key in ElementTree.XML(request).findall(".//{*}Key")], []
        if len(keys) > 1000:
            return self.send(tag("Error", Code="MalformedXML").encode(), 400)
        for key in keys:
            if code := CODES.get(self.server.faults.get(("DELETE", key))):
                refusals.append(tag("Error", Key=key, Code=code, Message=code))
            else:
                self.server.objects.pop(key, None)
        return self.send(tag("DeleteResult", *refusals).encode())

    def list_objects(self, prefix):
        found = [
            tag("Contents", Key=key, Size=len(content), LastModified="2020-01-01T00:00:00Z")
            for key, content in sorted(self.server.objects.items())
            if key.startswith(prefix)
        ]
        self.send(tag("ListBucketResult", *found, KeyCount=len(found)).encode())

    def refuse(self, status):
        self.send(tag("Error", Code=CODES[status], Message=CODES[status]).encode(), status)

    def send(self, content, status=200):
        self.send_response(status)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(content)

    def log_message(self, *_):
        pass
