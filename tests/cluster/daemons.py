"""Configure and start Hadoop's daemons, then run a command. `run` calls this inside namespaces."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
import urllib.request
import venv
from pathlib import Path

FOR_TIMING = "CLUSTER_FOR_TIMING" in os.environ  # usual blocks, and tasks with the full compiler
BLOCK_SIZE = "128m" if FOR_TIMING else "1m"  # small, so that tests cross splits
DAEMONS = {
    "namenode": "hdfs.server.namenode.NameNode",
    "datanode": "hdfs.server.datanode.DataNode",
    "resourcemanager": "yarn.server.resourcemanager.ResourceManager",
    "nodemanager": "yarn.server.nodemanager.NodeManager",
    "historyserver": "mapreduce.v2.hs.JobHistoryServer",
}
OPENS = " ".join(
    f"--add-opens=java.base/{package}=ALL-UNNAMED"
    for package in ("java.io", "java.lang", "java.lang.reflect", "java.net", "java.util")
)
QUICK_START = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
SMALL = "-XX:CompressedClassSpaceSize=128m -XX:ReservedCodeCacheSize=64m"  # YARN's checks are on
LAUNCHER = """#!/bin/sh
case $1 in
  version) class=util.VersionInfo ;;
  fs) class=fs.FsShell ;;
  jar) class=util.RunJar ;;
  job) class=mapred.JobClient ;;
  *) echo "hadoop: unknown command $1" >&2; exit 2 ;;
esac
shift
exec java {flags} org.apache.hadoop.$class "$@"
"""
LOG4J = """log4j.rootLogger=INFO,console
log4j.appender.console=org.apache.log4j.ConsoleAppender
log4j.appender.console.target=System.err
log4j.appender.console.layout=org.apache.log4j.PatternLayout
log4j.appender.console.layout.ConversionPattern=%d{ISO8601} %p %c{2}: %m%n
log4j.logger.org.apache.hadoop.util.NativeCodeLoader=ERROR
"""


def shared_classes(home, jars, how="SharedArchiveFile"):
    """Flags for a JVM to map Hadoop's classes ready-parsed. The jars must then lead its path."""
    return f'-XX:{how}={home}/classes.jsa -Xlog:disable -cp "{jars}/*:$CLASSPATH"'


def settings(home, jars):
    classpath, shared = f"{home}/conf,{jars}/*", shared_classes(home, jars)
    for_tasks = shared if FOR_TIMING else f"{shared} -XX:TieredStopAtLevel=1"
    return {
        "core-site": {
            "fs.defaultFS": "hdfs://localhost:8020",
            "hadoop.tmp.dir": home / "data",
            # So that a step made for EMR can be replayed as it is: s3://bucket/ is HDFS's /s3/.
            "fs.s3.impl": "org.apache.hadoop.fs.viewfs.ViewFileSystemOverloadScheme",
            "fs.viewfs.mounttable.bucket.linkFallback": "hdfs://localhost:8020/s3",
        },
        "hdfs-site": {
            "dfs.replication": 1,
            "dfs.blocksize": BLOCK_SIZE,
            "dfs.namenode.safemode.extension": 0,
        },
        "yarn-site": {
            "yarn.resourcemanager.hostname": "localhost",
            "yarn.resourcemanager.nodemanagers.heartbeat-interval-ms": 100,
            "yarn.application.classpath": classpath,
            "yarn.scheduler.minimum-allocation-mb": 256,
            "yarn.nodemanager.aux-services": "mapreduce_shuffle",
            "yarn.nodemanager.resource.memory-mb": 12288,
            "yarn.nodemanager.disk-health-checker.enable": "false",
            "yarn.nodemanager.log-dirs": home / "logs/userlogs",
        },
        "mapred-site": {
            "mapreduce.framework.name": "yarn",
            "mapreduce.application.classpath": classpath,
            "mapreduce.jvm.add-opens-as-default": "true",
            "mapreduce.admin.map.child.java.opts": for_tasks,
            "mapreduce.admin.reduce.child.java.opts": for_tasks,
            "yarn.app.mapreduce.am.admin-command-opts": shared,
            "mapreduce.map.maxattempts": 1,
            "mapreduce.reduce.maxattempts": 1,
            "mapreduce.job.reduce.slowstart.completedmaps": 1,
            "mapreduce.client.completion.pollinterval": 200,
            "mapreduce.client.progressmonitor.pollinterval": 200,
            "yarn.app.mapreduce.am.scheduler.heartbeat.interval-ms": 100,
            "yarn.app.mapreduce.am.resource.mb": 1536,
            "yarn.app.mapreduce.am.command-opts": f"-Xmx512m {QUICK_START} {SMALL}",
        },
        "capacity-scheduler": {
            "yarn.scheduler.capacity.root.queues": "default",
            "yarn.scheduler.capacity.root.default.capacity": 100,
            "yarn.scheduler.capacity.maximum-am-resource-percent": 0.5,
        },
    }


def configure(home, jars):
    """Lay out a Hadoop home folder, and return the environment that uses it."""
    # The HDFS jar comes without the web pages that its daemons look for; empty folders do.
    pages = [f"conf/webapps/{name}" for name in ("hdfs", "datanode", "static")]
    for folder in ("bin", "logs", *pages):
        (home / folder).mkdir(parents=True)
    for name, values in settings(home, jars).items():
        rows = "".join(
            f"<property><name>{key}</name><value>{value}</value></property>\n"
            for key, value in values.items()
        )
        (home / f"conf/{name}.xml").write_text(f"<configuration>\n{rows}</configuration>\n")
    (home / "conf/log4j.properties").write_text(LOG4J)
    classpath = f"{home}/conf:{jars}/*"
    launcher = home / "bin/hadoop"
    launcher.write_text(
        LAUNCHER.format(flags=f"{OPENS} {QUICK_START} {shared_classes(home, jars)}")
    )
    launcher.chmod(0o755)
    (streaming,) = jars.glob("hadoop-streaming-*.jar")
    (home / streaming.name).symlink_to(streaming)
    venv.create(home / "python")  # the node's Python has no packages
    options = {"hadoop_streaming_jar": str(streaming), "python_bin": f"{home}/python/bin/python"}
    (home / "mrjob.conf").write_text(json.dumps({"runners": {"hadoop": options}}))
    return os.environ | {
        "PATH": f"{home}/bin:{os.environ['PATH']}",
        "CLASSPATH": classpath,
        "HADOOP_HOME": str(home),
        "HADOOP_JARS": str(jars),
        "JAVA_HOME": str(Path(shutil.which("java")).resolve().parents[1]),
        "LANG": "C.UTF-8",
        "MRJOB_CONF": str(home / "mrjob.conf"),
    }


def java(daemon, *arguments):
    flags = f"-Xmx512m {OPENS} {QUICK_START}".split()
    return ["java", *flags, f"org.apache.hadoop.{DAEMONS[daemon]}", *arguments]


def live_nodes(port, bean, field):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with opener.open(f"http://localhost:{port}/jmx?qry=Hadoop:{bean}", timeout=5) as reply:
            return json.load(reply)["beans"][0][field]
    except (OSError, LookupError, ValueError):
        return 0


def start(home, env):
    subprocess.run(java("namenode", "-format"), env=env, capture_output=True, check=True)
    running = {}
    for name in DAEMONS:
        with open(home / f"logs/{name}.log", "wb") as log:
            running[name] = subprocess.Popen(
                java(name), env=env, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
    deadline = time.monotonic() + 180
    while not (
        live_nodes(9870, "service=NameNode,name=FSNamesystemState", "NumLiveDataNodes")
        and live_nodes(8088, "service=ResourceManager,name=ClusterMetrics", "NumActiveNMs")
    ):
        for name, process in running.items():
            if process.poll() is not None or time.monotonic() > deadline:
                log = (home / f"logs/{name}.log").read_text()[-4000:]
                sys.exit(f"{log}\nThe cluster did not start; above is the {name}'s log.")
        time.sleep(0.5)
    return running.values()


def archive_classes(home, jars, env):
    """Run one small job, and keep the classes that it loads for every later JVM."""
    (streaming,) = home.glob("hadoop-streaming-*.jar")
    local = "-Dmapreduce.framework.name=local"
    job = f"{local} -input file://{home}/conf/log4j.properties -output /warm-up -mapper cat"
    flags = f"{OPENS} {QUICK_START} {shared_classes(home, jars, 'ArchiveClassesAtExit')}"
    command = f"java {flags} org.apache.hadoop.util.RunJar {streaming} {job}"
    subprocess.run(command, shell=True, env=env, capture_output=True, check=True)


def main(jars, *command):
    with tempfile.TemporaryDirectory(prefix="hadoop-", ignore_cleanup_errors=True) as home:
        env = configure(Path(home), Path(jars))
        daemons = start(Path(home), env)
        try:
            archive_classes(Path(home), Path(jars), env)
            return subprocess.run(command, env=env, check=False).returncode
        finally:
            for daemon in daemons:
                daemon.kill()
                daemon.wait()


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
