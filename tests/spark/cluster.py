"""A Spark cluster of two executor processes on loopback, and ways to break it."""

import contextlib
import os
import sys
from pathlib import Path

from remote.loopback import free_port, wait_until
from remote.programs import running
from support.releases import java_home

# With a few rows, the time goes into compiling.
_QUICK_JVM = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"

SETTINGS = {
    "spark.master": "local-cluster[2,1,1024]",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.extraJavaOptions": _QUICK_JVM,
    "spark.executor.extraJavaOptions": _QUICK_JVM,
    "spark.master.rest.enabled": "false",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.log.level": "FATAL",
    "spark.locality.wait": "0",
    "spark.task.maxFailures": "2",
    # A copy of a task must run on another host, so there are none without `second_host`.
    "spark.speculation": "true",
    "spark.speculation.quantile": "0.1",
    "spark.speculation.multiplier": "1",
    "spark.speculation.efficiency.enabled": "false",
    "spark.sql.shuffle.partitions": "2",
    "spark.sql.codegen.wholeStage": "false",
    "spark.sql.execution.arrow.maxRecordsPerBatch": "50",
    # Neither UTC nor whole hours from it, so that a mix-up shows.
    "spark.sql.session.timeZone": "Asia/Kolkata",
}


def environment(scratch):
    import pyspark

    return {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{free_port()}",  # for a task that lacks its options
        "JAVA_HOME": str(java_home()),
        "PYSPARK_PYTHON": sys.executable,
        "SPARK_HOME": str(Path(pyspark.__file__).parent),
        "SPARK_LOCAL_DIRS": str(scratch),
        "SPARK_LOCAL_HOSTNAME": "localhost",
        "SPARK_LOCAL_IP": "127.0.0.1",
    }


@contextlib.contextmanager
def second_host(spark, folder):
    """Adds an executor under loopback's other name. Its tasks see ON_SECOND_HOST."""
    context = spark.sparkContext
    driver = (
        f"spark://CoarseGrainedScheduler@127.0.0.1:{context.getConf().get('spark.driver.port')}"
    )
    command = [
        *(java_home() / "bin/java", *_QUICK_JVM.split(), "-Xmx1g"),
        *context._jvm.org.apache.spark.launcher.JavaModuleOptions.defaultModuleOptions().split(),
        "-Dspark.python.task.killTimeout=10min",  # so that an attempt that has lost can finish
        *("-cp", Path(os.environ["SPARK_HOME"], "jars/*")),
        "org.apache.spark.executor.CoarseGrainedExecutorBackend",
        *("--driver-url", driver, "--app-id", context.applicationId),
        *("--executor-id", "99", "--hostname", "127.0.0.1", "--cores", "1"),
    ]
    variables = {**os.environ, "ON_SECOND_HOST": "1"}
    with running(command, folder / "executor.log", env=variables, cwd=folder):
        wait_until(lambda: context.defaultParallelism == 3, "a third executor")
        yield
    wait_until(lambda: context.defaultParallelism == 2, "the third executor's end")


def executor_killer(marker):
    """A function for tasks. The first call anywhere makes `marker`, and kills its own executor."""
    marker = str(marker)

    def kill():
        try:
            os.mkdir(marker)
        except FileExistsError:
            return
        process = Path("/proc/self")
        while b"CoarseGrainedExecutorBackend" not in (process / "cmdline").read_bytes():
            parent = (process / "stat").read_text().rpartition(")")[2].split()[1]
            process = Path("/proc", parent)
        os.kill(int(process.name), 9)
        os._exit(1)

    return kill
