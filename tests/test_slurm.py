"""`tune` and `auto all` through a real Slurm, which the test starts on the loopback address."""

import getpass
import json
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

from support import PLEACH, Case, flags

SEARCHED = os.environ["PATH"] + ":/usr/sbin"
PROGRAMS = {name: shutil.which(name, path=SEARCHED) for name in ("munged", "slurmctld", "slurmd", "srun", "squeue")}
SETTINGS = """\
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SlurmdParameters=config_overrides
SchedulerParameters=sched_min_interval=0,sched_interval=1
ReturnToService=2
NodeName=node NodeHostname={host} NodeAddr=127.0.0.1 CPUs=1
PartitionName=all Nodes=node Default=YES State=UP
"""
QUICK = ["config flags -O0", "config runner srun --quiet"]


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, what):
    deadline = time.monotonic() + 90
    while not condition():
        if time.monotonic() > deadline:
            raise AssertionError(f"waited in vain until {what}")
        time.sleep(0.05)


def listed(*command):
    return subprocess.run([*command, "--noheader"], capture_output=True, text=True, check=False).stdout.split()


def stop(process):
    process.terminate()
    process.wait()


def host_is_loopback():
    """Slurm listens on the address of the host's name."""
    names = [line.split() for line in Path("/etc/hosts").read_text().splitlines()]
    return [words[0] for words in names if socket.gethostname() in words[1:]][:1] == ["127.0.0.1"]


@unittest.skipUnless(all(PROGRAMS.values()), "needs slurmctld, slurmd, slurm-client and munge")
@unittest.skipUnless(host_is_loopback(), "the host's name does not lead to 127.0.0.1")
class Slurm(Case):
    @classmethod
    def daemon(cls, name, *arguments):
        log = cls.enterClassContext((cls.home / f"{name}.log").open("w"))
        cls.addClassCleanup(stop, subprocess.Popen([PROGRAMS[name], *arguments], stdout=log, stderr=log))

    @classmethod
    def setUpClass(cls):
        home = cls.home = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        cls.ports = [free_port(), free_port()]
        (home / "spool").mkdir()
        (home / "key").write_bytes(os.urandom(64))
        (home / "key").chmod(0o600)
        (home / "slurm.conf").write_text(
            SETTINGS.format(
                host=socket.gethostname().split(".")[0], ports=cls.ports, user=getpass.getuser(), folder=home
            )
        )
        os.environ["SLURM_CONF"] = str(home / "slurm.conf")
        cls.addClassCleanup(os.environ.pop, "SLURM_CONF")
        cls.daemon(
            "munged",
            "--foreground",
            "--force",
            f"--socket={home}/munge.socket",
            f"--key-file={home}/key",
            f"--pid-file={home}/munged.pid",
            f"--seed-file={home}/seed",
        )
        wait_until((home / "munge.socket").exists, "munge listens")
        cls.daemon("slurmctld", "-D")
        cls.daemon("slurmd", "-D", "-N", "node")
        wait_until(lambda: listed("sinfo", "--format=%t") == ["idle"], "the node is idle")

    def test_it_listens_only_on_the_loopback_address(self):
        rows = [line.split() for table in ("tcp", "tcp6") for line in Path("/proc/net", table).read_text().splitlines()]
        self.assertEqual(
            sorted(row[1] for row in rows if row[3] == "0A" and int(row[1][-4:], 16) in self.ports),
            [f"0100007F:{port:04X}" for port in sorted(self.ports)],
        )

    def jobs(self):
        return sorted(listed("squeue", "--format=%t"))

    def occupy_the_node(self):
        other = subprocess.Popen(["srun", "--quiet", "sleep", "300"], stderr=subprocess.DEVNULL)
        self.addCleanup(wait_until, lambda: not self.jobs(), "the node is free")
        self.addCleanup(stop, other)
        wait_until(lambda: self.jobs() == ["R"], "the node is taken")
        return other

    def queued(self, *commands):
        process = self.enterContext(
            subprocess.Popen(
                [PLEACH, "--json", "matmul.c", *flags(*QUICK, *commands)],
                cwd=self.folder,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                text=True,
            )
        )
        self.addCleanup(process.kill)
        wait_until(lambda: self.jobs() == ["PD", "R"], "pleach's job is queued")
        return process

    def test_time_in_the_queue_does_not_count(self):
        other = self.occupy_the_node()
        process = self.queued("config run-limit 3", "tune n=9 tile {4} at Sum:i")
        time.sleep(3.5)
        stop(other)
        reply = json.loads(process.communicate(timeout=120)[0].splitlines()[-1])
        self.assertTrue(reply["ok"], reply)
        self.assertEqual([each["failure"] for each in reply["candidates"]], [None, None])

    def test_a_queued_job_is_cancelled_however_pleach_ends(self):
        self.occupy_the_node()
        for ending in signal.SIGINT, signal.SIGKILL:
            with self.subTest(ending):
                self.queued("tune n=9").send_signal(ending)
                wait_until(lambda: self.jobs() == ["R"], "pleach's job is gone")
        self.assertIn(
            "did not start within 1 s", self.failure(1, "matmul.c", *QUICK, "config queue-limit 1", "tune n=9")
        )
        self.assertEqual(self.jobs(), ["R"])

    def test_a_whole_program_runs_on_the_node(self):
        self.write(
            "where.c",
            "#include <stdlib.h>\nint a[9];\nint main(void)\n{\nfor (int i = 0; i < 9; i++) a[i] = i;\n"
            'return !getenv("SLURM_JOB_ID");\n}\n',
        )
        self.assertEqual(self.replies("where.c", *QUICK, "profile")[-1]["regions"][0]["calls"], 1)
        self.assertEqual([path.name for path in self.folder.iterdir()], ["where.c"])


if __name__ == "__main__":
    unittest.main()
