"""A loopback proxy that fails as a field link does."""

import http.client
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Relay(BaseHTTPRequestHandler):
    def relay(self):
        link = self.server
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if link.dead:
            return
        upstream = http.client.HTTPConnection(*link.target)
        upstream.request(self.command, self.path, body, dict(self.headers))
        answer = upstream.getresponse()
        content = answer.read()
        upstream.close()
        request = f"{self.command} {self.path}"
        link.passed.append((request, len(body)))
        if link.dies_after and link.dies_after in request:
            link.dead, link.dies_after = True, None
            return
        self.send_response(answer.status)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PUT = relay

    def log_message(self, *arguments):
        pass


class Link(ThreadingHTTPServer):
    """The next request that contains `dies_after` arrives, but its answer is lost and the link is then `dead`."""

    def __init__(self, target, tls=None):
        super().__init__(("127.0.0.1", 0), Relay)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        self.target, self.dead, self.dies_after, self.passed = target, False, None, []
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()

    def sizes_of(self, text):
        return [size for request, size in self.passed if text in request]
