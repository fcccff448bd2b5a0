"""The Spark application that runs rowkeep's parts: driver.py MASTER PROGRAM.

It takes over PROGRAM's folder, and removes it at the end.

Each line of standard input asks for a round of parts, and gets a line in reply. Orders hold passwords, so they travel
inside the tasks, and never as an argument or a property of Spark's.
"""

import contextlib
import json
import os
import queue
import re
import shutil
import subprocess
import sys
import tempfile
import threading
from pathlib import Path
from typing import Any, NoReturn, TextIO

PROGRAM = "rowkeep"


def try_program(_: int) -> str:
    """On an executor: why the program can't run there, if it can't."""
    from pyspark import SparkFiles

    try:
        return subprocess.run(
            [SparkFiles.get(PROGRAM), "--version"], capture_output=True, text=True, check=False
        ).stderr
    except OSError as error:
        return str(error)


def run_part(part: int, wanted: dict[str, Any]) -> tuple[int, str]:
    """On an executor: the part's exit status and what it said. If it dies, so does the task, which Spark retries."""
    from pyspark import SparkFiles

    # Spark removes this folder even if the task is killed, and the part ends when its input closes.
    with tempfile.TemporaryDirectory(dir=SparkFiles.getRootDirectory()) as scratch:
        command = [SparkFiles.get(PROGRAM), "--home", scratch, "part", str(part)]
        pipe, environment = subprocess.PIPE, os.environ | wanted["environment"]
        with subprocess.Popen(command, stdin=pipe, stderr=pipe, env=environment) as process:
            assert process.stdin
            assert process.stderr
            process.stdin.write(f"{wanted['order']}\n".encode())
            process.stdin.flush()
            said, status = process.stderr.read().decode(errors="replace"), process.wait()
    if status not in wanted["final"]:
        raise ChildProcessError(f"part {part} died with the status {status} {said}")
    return status, said


def gist(error: Exception) -> str:
    """Spark's errors run to pages, in which the first exception that is named tells the cause."""
    named = re.findall(r"(?:ChildProcessError|PySpark\w*Error|[\w.]+Exception): (.+)", str(error))
    causes = [cause for cause in named if not cause.endswith("(most recent call last):")]
    return str((causes or str(error).splitlines() or [repr(error)])[0])


class Application:
    def __init__(self, replies: TextIO) -> None:
        self.replies = replies
        self.context: Any = None
        self.rounds: queue.Queue[dict[str, Any]] = queue.Queue()

    def reply(self, **message: object) -> None:
        print(json.dumps(message), file=self.replies, flush=True)

    def listen(self) -> NoReturn:
        """Ends the application once rowkeep has ended, in whatever way and whatever is going on."""
        for line in sys.stdin.buffer:
            self.rounds.put(json.loads(line))
        with contextlib.suppress(Exception):
            self.context.stop()
        shutil.rmtree(Path(sys.argv[2]).parent, ignore_errors=True)
        os._exit(0)

    def start(self, master: str, program: str) -> bool:
        if spark_home := os.environ.get("SPARK_HOME"):
            sys.path.extend(map(str, Path(spark_home, "python", "lib").glob("*.zip")))
        try:
            from pyspark import SparkConf, SparkContext
        except ImportError:
            self.reply(no_spark=None)
            return False
        home = os.environ.get("JAVA_HOME")
        if not shutil.which(Path(home, "bin", "java") if home else "java"):
            self.reply(no_java=None)
            return False
        if master.startswith("local"):
            os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
            os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
        # Two copies of a part would take its checkpoint from each other.
        settings = SparkConf().set("spark.speculation", "false").set("spark.ui.showConsoleProgress", "false")
        self.context = SparkContext(master, PROGRAM, conf=settings)
        self.context.addFile(Path(program).as_uri())
        [trouble] = self.context.parallelize([0], 1).map(try_program).collect()
        if trouble:
            raise RuntimeError(f"rowkeep can't run on its executors: {trouble}")
        self.reply(ready=self.context.defaultParallelism)
        return True

    def run_round(self) -> None:
        wanted = self.rounds.get()
        parts = self.context.parallelize(wanted["parts"], len(wanted["parts"]))
        self.reply(ended=parts.map(lambda part: run_part(part, wanted)).collect())


def main() -> None:
    # Java inherits standard output, so replies get a channel of their own.
    application = Application(os.fdopen(os.dup(1), "w"))
    os.dup2(2, 1)
    threading.Thread(target=application.listen).start()
    try:
        if application.start(*sys.argv[1:3]):
            while True:
                application.run_round()
    except Exception as error:
        application.reply(failed=gist(error))
        raise


if __name__ == "__main__":
    main()
