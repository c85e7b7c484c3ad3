"""Runs a program as a user would, for the benchmarks of the command line."""

import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

# A child starts with its parent's peak, so memory is read from a launcher that is itself tiny.
LAUNCHER = """
import os, sys
child = os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ)
print("\\n", os.wait4(child, 0)[2].ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3))
"""


@dataclass
class Finished:
    output: str
    command: list
    environment: dict

    @property
    def peak_megabytes(self):
        again = run(
            sys.executable, "-S", "-c", LAUNCHER, *self.command, environment=self.environment
        )
        return float(again.output.split()[-1])


def run(*command, environment=None):
    command, environment = list(map(str, command)), {**os.environ, **(environment or {})}
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
    return Finished(done.stdout, command, environment)


def whynet(*arguments):
    return run(Path(sys.executable).with_name("whynet"), *arguments)


def python(code, environment=None):
    return run(sys.executable, "-c", code, environment=environment)
