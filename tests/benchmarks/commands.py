"""Runs a program as a user would, for the benchmarks of the command line."""

import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Finished:
    output: str
    peak_megabytes: float


def run(*command, environment=None):
    with tempfile.TemporaryFile("w+") as output:
        process = subprocess.Popen(
            list(map(str, command)),
            stdout=output,
            stderr=subprocess.DEVNULL,
            env={**os.environ, **(environment or {})},
        )
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, command)
        output.seek(0)
        return Finished(output.read(), usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3))


def whynet(*arguments):
    return run(Path(sys.executable).with_name("whynet"), *arguments)


def python(code, environment=None):
    return run(sys.executable, "-c", code, environment=environment)
