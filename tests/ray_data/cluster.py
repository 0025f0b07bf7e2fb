"""A Ray cluster on this machine, which the benchmark uses too.

Run as a module, it fetches Hudi and MinIO, which the tests cannot from their network.
"""

import contextlib
import logging
import os
import tempfile

from remote import programs
from support import CHECKOUT
from support.releases import RELEASES

HUDI = RELEASES["1.1.1"]


def has_only_loopback():
    """Ray probes a public address to learn its own, and the clouds' metadata services."""
    return bool(os.environ.get("PARKA_PRIVATE_NETWORK"))


@contextlib.contextmanager
def running_ray(cpus, **settings):
    """Connects this process to a new cluster, and yields its address."""
    if not has_only_loopback():
        raise RuntimeError("Ray must run in a network of its own, as scripts/ray gives it")
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"  # on Linux too, this means loopback
    search_path = [str(CHECKOUT / "tests"), os.environ.get("PYTHONPATH")]
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, search_path))
    import ray.data  # which reads the environment

    # Its sockets are in this folder, so the path must be short.
    with tempfile.TemporaryDirectory(prefix="ray-", ignore_cleanup_errors=True) as folder:
        try:
            started = ray.init(
                "local",
                num_cpus=cpus,
                include_dashboard=False,
                logging_level=logging.ERROR,
                _temp_dir=folder,
                **settings,
            )
            ray.data.DataContext.get_current().enable_progress_bars = False
            logging.getLogger("ray.data").setLevel(logging.ERROR)
            yield started.address_info["gcs_address"]
        finally:
            ray.shutdown()


if __name__ == "__main__":
    HUDI.fetch_spark()
    HUDI.fetch_bundle()
    programs.minio()
