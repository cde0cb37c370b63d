"""One process of the program under test."""

import json
import os
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness.waiting import TIMEOUT, wait_until

REPOSITORY = Path(__file__).parents[3]
PROGRAM = Path(os.environ.get("HEADRACE_TEST_PROGRAM", REPOSITORY / "build" / "bin" / "headrace"))
KILLED = -signal.SIGKILL


class Job:
    """Starts at once. Every wait that fails shows what the process has logged."""

    def __init__(self, arguments, folder, environment, launcher=(), terminal=None, stdin=None):
        self.arguments = [str(argument) for argument in arguments]
        self._files = Path(tempfile.mkdtemp(prefix="job-", dir=folder))
        foreign = ("PG", "MYSQL", "MARIADB", "HEADRACE_", "VAULT_", "AWS_", "XDG_CONFIG_HOME", "TZ")
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(foreign)}
        # Keeps the clients' defaults inside the test's folder, and the AWS SDK in Arrow from asking a metadata address.
        isolated = {"HOME": str(folder), "PGHOST": str(folder), "MYSQL_UNIX_PORT": str(folder / "no-socket")}
        isolated["AWS_EC2_METADATA_DISABLED"] = "true"
        # MySQL's client reads all of the system's authorities for each connection, and no test's server has one.
        isolated["SSL_CERT_FILE"] = os.devnull
        with (self._files / "output").open("wb") as output, (self._files / "log").open("wb") as log:
            self.process = subprocess.Popen(
                [*launcher, PROGRAM, *self.arguments],
                cwd=folder,
                env=inherited | isolated | environment,
                stdin=subprocess.DEVNULL if stdin is None else subprocess.PIPE,
                stdout=output,
                stderr=log if terminal is None else terminal,
            )
        if stdin is not None:
            with self.process.stdin as pipe:
                pipe.write(stdin.encode())

    def __str__(self):
        return f"$ headrace {' '.join(self.arguments)}\n{self.output[-2000:]}{self.log[-6000:]}"

    @property
    def output(self):
        return self.output_bytes.decode(errors="replace")

    @property
    def output_bytes(self):
        return (self._files / "output").read_bytes()

    @property
    def log(self):
        return (self._files / "log").read_bytes().decode(errors="replace")

    @property
    def exit_code(self):
        return self.process.poll()

    def json(self):
        return json.loads(self.output)

    def finish(self, expect=0, timeout=TIMEOUT):
        """Waits for the exit code `expect`, or for one of several."""
        __tracebackhide__ = True
        wait_until(lambda: self.exit_code is not None, "the program exits", self.__str__, timeout)
        if self.exit_code not in (expect if isinstance(expect, tuple) else (expect,)):
            pytest.fail(f"The program exited with {self.exit_code}, not {expect}.\n{self}")
        return self

    def wait_until(self, condition, what, details=str):
        """Waits for something that is to happen while the process runs."""
        __tracebackhide__ = True
        wait_until(lambda: self.exit_code is not None or condition(), what, lambda: f"{details()}\n{self}")
        if self.exit_code is not None:
            pytest.fail(f"The program exited with {self.exit_code} while the test waited until {what}.\n{self}")

    def wait_until_frozen(self):
        """Waits for a failpoint of the form NAME:N:stop."""
        flags = os.WSTOPPED | os.WNOHANG | os.WNOWAIT
        self.wait_until(lambda: os.waitid(os.P_PID, self.process.pid, flags), "it stops at its failpoint")

    def thaw(self):
        self.process.send_signal(signal.SIGCONT)

    def stop(self, signal_number=signal.SIGTERM):
        self.process.send_signal(signal_number)
        return self.finish()

    def kill(self):
        self.process.kill()
        return self.finish(KILLED)
