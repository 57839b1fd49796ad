"""The command under caps that the kernel enforces."""

import subprocess

from support.command import BINARY, Lastpage

# Of the data segment. A cap on address space would count what wasmtime only reserves.
MOST_MIB = 512
# CPU time, which a busy machine does not stretch.
MOST_SECONDS = 20


class Capped(Lastpage):
    def start(self, *argv, env=None, **options):
        caps = f'ulimit -d {MOST_MIB << 10} && ulimit -t {MOST_SECONDS} && exec "$@"'
        argv = ["sh", "-c", caps, "sh", BINARY, *map(str, argv)]
        return subprocess.Popen(argv, env=self.environment(env), cwd=self.folder, **options)

    def run(self, *argv, env=None, input=""):
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        with self.start(*argv, env=env, encoding="utf-8", **pipes) as process:
            try:
                stdout, stderr = process.communicate(input, timeout=300)
            finally:
                process.kill()
        assert process.returncode >= 0, f"ended by signal {-process.returncode}: {stderr[-500:]}"
        return subprocess.CompletedProcess(argv, process.returncode, stdout, stderr)
