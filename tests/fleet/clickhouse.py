"""Real ClickHouse servers on loopback, and a relay that can stand between one and gputrace."""

import base64
import json
import re
import subprocess
import threading
from contextlib import suppress
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote

from cluster.servers import reserve_port
from daemon.harness import PATIENCE_S, wait_until

SCHEMA = Path(__file__).resolve().parents[2] / "schema" / "clickhouse"
USER, PASSWORD = "pusher", "s3cret: p@ss"

CONFIG = """<yandex>
  <logger><level>warning</level><log>{folder}/log</log></logger>
  <listen_host>127.0.0.1</listen_host><http_port>{http_port}</http_port><tcp_port>{tcp_port}</tcp_port>
  <path>{folder}/</path><mark_cache_size>10000000</mark_cache_size><users_config>config.xml</users_config>
  <remote_servers><gputrace>{shards}</gputrace></remote_servers>
  <profiles><default/></profiles><quotas><default/></quotas>
  <users><default><password/>{rights}</default><{user}><password>{password}</password>{rights}</{user}></users>
</yandex>"""
SHARD = "<shard><replica><host>127.0.0.1</host><port>{}</port></replica></shard>"
RIGHTS = "<networks><ip>127.0.0.1</ip></networks><profile>default</profile><quota>default</quota>"


def statements(name):
    return [text for text in re.sub(r"(?m)^--.*", "", (SCHEMA / name).read_text()).split(";") if text.strip()]


def post(port, path, body, headers):
    connection = HTTPConnection("127.0.0.1", port, timeout=PATIENCE_S)
    try:
        connection.request("POST", path, body, headers)
        answer = connection.getresponse()
        return answer.status, answer.read()
    finally:
        connection.close()


class ClickHouse:
    def __init__(self, folder, http_port, tcp_port, cluster_ports):
        self.folder, self.port, self.url = folder, http_port, f"http://127.0.0.1:{http_port}"
        shards = "".join(map(SHARD.format, cluster_ports))
        values = {"folder": folder, "http_port": http_port, "tcp_port": tcp_port, "shards": shards}
        (folder / "config.xml").write_text(CONFIG.format(**values, user=USER, password=PASSWORD, rights=RIGHTS))
        command = ["/usr/sbin/clickhouse-server", f"--config-file={folder}/config.xml"]
        with (folder / "output").open("w") as output:
            self.process = subprocess.Popen(command, cwd=folder, stdout=output, stderr=output)

    def is_ready(self):
        assert self.process.poll() is None, (self.folder / "output").read_text()
        with suppress(ConnectionError):
            return self.execute("SELECT 1")

    def execute(self, sql, database="default"):
        path = f"/?database={database}&output_format_json_quote_64bit_integers=0"
        status, body = post(self.port, path, sql.encode(), {})
        assert status == 200, body
        return body

    def query(self, sql, database="gputrace"):
        return [tuple(row) for row in json.loads(self.execute(f"{sql} FORMAT JSONCompact", database))["data"]]

    def create_tables(self):
        """Parts are never merged, so that no duplicate goes away by luck."""
        drops = ["DROP DATABASE IF EXISTS gputrace_all", "DROP DATABASE IF EXISTS gputrace"]
        for sql in [*drops, *statements("tables.sql"), *statements("distributed.sql"), "SYSTEM STOP MERGES"]:
            self.execute(sql)

    def stop(self):
        self.process.kill()
        self.process.wait()


def start_cluster(folders):
    holders = [reserve_port() for _ in range(2 * len(folders))]
    ports = [holder.getsockname()[1] for holder in holders]
    for holder in holders:
        holder.close()
    servers = [ClickHouse(folder, ports[2 * i], ports[2 * i + 1], ports[1::2]) for i, folder in enumerate(folders)]
    try:
        wait_until(lambda: all(server.is_ready() for server in servers))
    except BaseException:
        for server in servers:
            server.stop()
        raise
    return servers


class Request(BaseHTTPRequestHandler):
    def do_POST(self):
        self.body = self.rfile.read(int(self.headers["Content-Length"]))
        insert = re.search(r"INSERT INTO (\w+)", unquote(self.path))
        self.table = insert and insert[1]
        answer = self.server.respond(self)
        if answer:
            self.send_response(answer[0])
            self.send_header("Content-Length", str(len(answer[1])))
            self.end_headers()
            with suppress(ConnectionError):
                self.wfile.write(answer[1])

    def forward(self, server, size=None):
        return post(server.port, self.path, self.body[:size], {"Authorization": self.headers["Authorization"]})

    def credentials(self):
        return base64.b64decode(self.headers["Authorization"].split()[1]).decode()

    def log_message(self, *_):
        pass


class Relay(ThreadingHTTPServer):
    """`respond` takes a Request, and returns a status and a body, or None to hang up."""

    def __init__(self, respond):
        super().__init__(("127.0.0.1", 0), Request)
        self.respond, self.url = respond, f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=[0.01]).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
