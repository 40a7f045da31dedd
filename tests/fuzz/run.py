"""Runs fuzzers one after another, each on one core, from generated seeds and what earlier long runs kept."""
import argparse
import os
import re
import resource
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import msgpack

import seeds
from programs import BUILD, Daemon

FUZZ = BUILD / "fuzz"
LEAKS = {"LSAN_OPTIONS": "suppressions=tests/sanitizers/leaks.txt",  # tests/sanitizers/rules.mk explains both
         "ASAN_OPTIONS": "intercept_tls_get_addr=0"}
OPTIONS = ["-max_len=100000", "-timeout=120", "-rss_limit_mb=3000", "-reload=0", "-entropic=0"]
# SIGXCPU comes at the limit and each second after it. An OpenCL driver's LLVM may catch it, and SIGKILL then
# ends the run after this grace.
GRACE_SECONDS = 5
REPORT = re.compile(r"ERROR: \w+|runtime error:|Test unit written")


def children_seconds():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def write_seeds(fuzzer, url, folder):
    with tempfile.TemporaryDirectory() as scratch:
        for number, seed in enumerate(seeds.generate(fuzzer, scratch, url)):
            (folder / f"seed-{number}").write_bytes(msgpack.packb(seed))


def fuzz(fuzzer, corpus, arguments):
    """True if nothing was found."""
    def confine():
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
        if arguments.seconds:
            resource.setrlimit(resource.RLIMIT_CPU, (arguments.seconds, arguments.seconds + GRACE_SECONDS))

    log = FUZZ / f"{fuzzer}.log"
    length = [] if arguments.seconds else [f"-runs={arguments.runs}", "-seed=1"]
    before = children_seconds()
    with log.open("w") as output, tempfile.TemporaryDirectory() as scratch:
        command = [FUZZ / f"bin/fuzz_{fuzzer}", corpus, f"-artifact_prefix={FUZZ}/{fuzzer}-", *OPTIONS]
        status = subprocess.call(command + length, stderr=output, preexec_fn=confine,
                                 env=os.environ | LEAKS | {"TMPDIR": scratch})
    lines = log.read_text(errors="replace").splitlines()
    last = max((number for number, line in enumerate(lines) if " cov: " in line), default=0)
    if arguments.seconds:
        is_spent = children_seconds() - before >= arguments.seconds
        ended_well = status == -signal.SIGXCPU or (status == -signal.SIGKILL and is_spent)
    else:
        ended_well = status == 0
    passed = ended_well and not any(map(REPORT.search, lines))
    print(f"{fuzzer}:", *(lines[last].split()[:6] if passed else ["\n".join(lines[last:])]), flush=True)
    return passed


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    length = parser.add_mutually_exclusive_group(required=True)
    length.add_argument("--seconds", type=int, help="of processor time for each; keeps what it learns")
    length.add_argument("--runs", type=int, help="inputs for each, from the seeds alone, repeatably")
    parser.add_argument("fuzzers", nargs="+")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as fresh:
        kept = FUZZ / "corpus" if arguments.seconds else Path(fresh)
        corpora = {name: kept / name for name in arguments.fuzzers}
        with Daemon("--log-level", "error") as daemon:
            for name, corpus in corpora.items():
                corpus.mkdir(parents=True, exist_ok=True)
                write_seeds(name, daemon.url, corpus)
        return 0 if all([fuzz(name, corpus, arguments) for name, corpus in corpora.items()]) else 1


if __name__ == "__main__":
    sys.exit(main())
