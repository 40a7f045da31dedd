"""A real Slurm cluster of this one machine, with a configuration, ports and a munged of its own."""
import getpass
import os
import socket
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

from nodes import free_port
from programs import TIMEOUT, eventually

# Jobs in the partition "closed" wait for ever. The GPU is only a name, for Slurm to hand out.
CONFIGURATION = """
ClusterName=lumel
SlurmctldHost={host}(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmctldPort={controller_port}
SlurmdPort={node_port}
SlurmUser={user}
SlurmdUser={user}
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
MailProg=/bin/true
GresTypes=gpu
NodeName={host} NodeAddr=127.0.0.1 CPUs=2 Gres=gpu:1
PartitionName=day Nodes=ALL Default=YES
PartitionName=night Nodes=ALL
PartitionName=closed Nodes=ALL State=DOWN
"""


class Cluster:
    def __init__(self, folder):
        self.folder = folder
        self.variables = {"SLURM_CONF": str(folder / "slurm.conf")}
        self.environment = os.environ | self.variables | {"PATH": os.environ["PATH"] + ":/usr/sbin"}

    def run(self, *command):
        return subprocess.run(command, env=self.environment, capture_output=True, text=True, check=True,
                              timeout=TIMEOUT).stdout

    @contextmanager
    def service(self, *command):
        """Its log goes to the tests' own output."""
        with subprocess.Popen(command, env=self.environment, stdin=subprocess.DEVNULL) as process:
            try:
                yield process
            finally:
                process.terminate()

    def cancel_all(self):
        self.run("scancel", "--user", getpass.getuser())
        eventually(lambda: not self.run("squeue", "--noheader"))


@contextmanager
def local_cluster():
    with tempfile.TemporaryDirectory(prefix="lumel-slurm-", dir="/tmp") as name, ExitStack() as services:
        folder = Path(name)
        folder.chmod(0o755)  # as munged demands of its socket's folder
        cluster = Cluster(folder)
        (folder / "slurm.conf").write_text(CONFIGURATION.format(
            folder=folder, host=socket.gethostname().split(".")[0], user=getpass.getuser(),
            controller_port=free_port(), node_port=free_port()))
        (folder / "gres.conf").write_text("Name=gpu File=/dev/null\n")
        cluster.run("mungekey", "--create", f"--keyfile={folder}/munge.key")
        files = {"socket": "socket", "key-file": "key", "pid-file": "pid", "seed-file": "seed"}
        munged = services.enter_context(cluster.service(
            "munged", "--foreground", *(f"--{option}={folder}/munge.{end}" for option, end in files.items())))
        eventually(lambda: munged.poll() is not None or (folder / "munge.socket").exists())
        daemons = [munged, *(services.enter_context(cluster.service(program, "-D", "-c"))
                             for program in ("slurmctld", "slurmd"))]

        def is_ready():
            assert all(daemon.poll() is None for daemon in daemons), "Slurm did not start"
            return "idle" in cluster.run("sinfo", "--noheader", "--format=%T").split()

        eventually(is_ready)
        services.callback(cluster.cancel_all)
        yield cluster
