"""A job manager and a task manager on loopback, each a process of its own, to be killed."""

import json
import os
import signal
import subprocess
import time

from flink.cluster import CLUSTER, environment, java
from remote.loopback import PATIENCE_SECONDS, Request, free_port, send, wait_until

# What Flink's scripts would work out for a task manager.
MEMORY = {
    f"taskmanager.memory.{part}": "128m"
    for part in (
        *("framework.heap.size", "framework.off-heap.size", "task.heap.size", "task.off-heap.size"),
        *("network.min", "network.max", "managed.size"),
        *("jvm-metaspace.size", "jvm-overhead.min", "jvm-overhead.max"),
    )
}


class Processes:
    """A session of `flink` with `client_settings` sends its jobs here. Logs go into `folder`."""

    def __init__(self, flink, folder):
        self._java = java(flink.folder)
        self._folder = folder
        self._started = []
        self._port = free_port()
        self.client_settings = {"rest.port": self._port}
        settings = CLUSTER | MEMORY
        settings |= {
            "rest.bind-port": self._port,
            "jobmanager.rpc.port": free_port(),
            "taskmanager.cpu.cores": 1,
            "taskmanager.numberOfTaskSlots": 2,
            "cluster.registration.error-delay": 200,
            "heartbeat.interval": 200,
            "web.refresh-interval": 50,
        }
        (folder / "config.yaml").write_text("".join(f"{k}: {v}\n" for k, v in settings.items()))

    def __enter__(self):
        self._start("entrypoint.StandaloneSessionClusterEntrypoint")
        self._worker = self.start_task_manager()
        return self

    def __exit__(self, *_):
        for process in self._started:
            process.kill()
            process.wait()

    def start_task_manager(self):
        return self._start("taskexecutor.TaskManagerRunner")

    def kill_task_manager(self, when):
        """Lets the first one run in short steps, and sends SIGKILL once `when()` holds."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while True:
            self._worker.send_signal(signal.SIGSTOP)
            os.waitpid(self._worker.pid, os.WUNTRACED)
            if when():
                break
            assert time.monotonic() < deadline, "gave up waiting for the moment to kill"
            self._worker.send_signal(signal.SIGCONT)
            time.sleep(0.001)
        self._worker.kill()
        assert self._worker.wait() == -signal.SIGKILL

    def wait_until_up(self):
        wait_until(lambda: self._ask("GET", "/overview").get("slots-total"), "a task manager")

    def checkpoint(self, job):
        """Completes one. Every task of the job must be running."""
        trigger = self._ask("POST", f"/jobs/{job}/checkpoints")["request-id"]
        outcome = wait_until(
            lambda: self._ask("GET", f"/jobs/{job}/checkpoints/{trigger}")["operation"],
            "a checkpoint",
        )
        assert "checkpointId" in outcome, outcome

    def wait_for(self, job, state):
        """Until every task of the job is in that state."""

        def reached():
            details = self._ask("GET", f"/jobs/{job}")
            assert details["state"] != "FAILED", self._ask("GET", f"/jobs/{job}/exceptions")
            vertices = details["vertices"]
            return vertices and all(v["tasks"][state] == v["parallelism"] for v in vertices)

        wait_until(reached, state)

    def _start(self, main):
        with (self._folder / f"process-{len(self._started)}.log").open("w") as log:
            self._started.append(
                subprocess.Popen(
                    [*self._java, f"org.apache.flink.runtime.{main}", "--configDir", self._folder],
                    env=environment(),
                    stdout=log,
                    stderr=log,
                )
            )
        return self._started[-1]

    def _ask(self, method, target):
        assert self._started[0].poll() is None, f"the job manager ended; see {self._folder}"
        request = Request(method, target, body=b"{}" if method == "POST" else b"")
        try:
            return json.loads(send(f"127.0.0.1:{self._port}", request).body)
        except ConnectionRefusedError:
            return {}
