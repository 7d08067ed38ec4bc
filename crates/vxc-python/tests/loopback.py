"""An S3 server and a Ray cluster that speak to nothing but this machine."""

import http.server
import os
import socket
import subprocess
import tempfile
import threading
import time
import urllib.request
from contextlib import contextmanager
from pathlib import Path
from unittest import mock


@contextmanager
def s3_server():
    """Runs MinIO with a bucket called `bucket`, and yields its storage options."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    with tempfile.TemporaryDirectory() as home:
        data = Path(home, "data")
        (data / "bucket").mkdir(parents=True)
        settings = {"HOME": home, "MINIO_ROOT_USER": "test", "MINIO_ROOT_PASSWORD": "testtest"}
        settings |= dict.fromkeys(["MINIO_UPDATE", "MINIO_BROWSER", "MINIO_CALLHOME_ENABLE"], "off")
        command = ["minio", "server", "--quiet", "--address", address, data]
        with subprocess.Popen(command, env=os.environ | settings) as server:
            try:
                _wait_for(f"http://{address}/minio/health/cluster")
                keys = {"access_key_id": "test", "secret_access_key": "testtest"}
                yield {"endpoint": f"http://{address}", "region": "us-east-1", **keys}
            finally:
                server.kill()


def _wait_for(url):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    for _ in range(600):
        try:
            return direct.open(url).close()
        except OSError:
            time.sleep(0.1)
    raise TimeoutError(f"{url} did not answer")


class _Discard(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        self.send_response(200)
        self.end_headers()

    def log_message(self, *_):
        pass


@contextmanager
def ray_cluster(nodes):
    """Runs Ray on so many nodes of one core. Ray must not have been imported."""
    routes = Path("/proc/net/route").read_text().splitlines()[1:]
    if routes:
        raise RuntimeError("start Ray under `unshare --net`, where it reaches no outside address")
    reports = http.server.HTTPServer(("127.0.0.1", 0), _Discard)
    threading.Thread(target=reports.serve_forever, daemon=True).start()
    with reports, tempfile.TemporaryDirectory() as home:
        # Without this file Ray asks the metadata addresses of the clouds.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        settings = {
            "HOME": home,
            # Otherwise Ray finds its own address by way of a public DNS server.
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_DATA_USAGE_DISABLED": "1",
            "RAY_USAGE_STATS_REPORT_URL": f"http://127.0.0.1:{reports.server_port}",
            "AWS_EC2_METADATA_DISABLED": "true",
            # One thread for each worker's core.
            "OMP_NUM_THREADS": "1",
        }
        with mock.patch.dict(os.environ, settings):
            import ray
            from ray.cluster_utils import Cluster

            cluster = Cluster()
            try:
                for _ in range(nodes):
                    cluster.add_node(
                        num_cpus=1, include_dashboard=False, object_store_memory=200 << 20
                    )
                ray.init(address=cluster.address)
                yield
            finally:
                ray.shutdown()
                cluster.shutdown()
                reports.shutdown()
