"""The file systems that clusters use. This imports nothing that a bare node would lack."""

from __future__ import annotations

import fnmatch
import glob
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any
from urllib.parse import quote

from mrpatterns.errors import PatternError

CHUNK = 1 << 20
GLOB_CHARACTERS = r"[][*?{}\\]"
_FOLDER_MARKS = ("/", "_$folder$")  # on S3, as S3A and EMRFS write them


class FileSystem:
    """This machine's; the others do the same for URIs."""

    seeks = True

    def list(self, pattern: str) -> dict[str, int]:
        """The size of every file at or under whatever the glob matches."""
        paths = [*glob.glob(pattern), *glob.glob(pattern + "/**", recursive=True)]
        return {path: os.path.getsize(path) for path in sorted(paths) if os.path.isfile(path)}

    def read(self, uris: Sequence[str], start: int = 0) -> Iterator[bytes]:
        """The files' bytes, one file after another. `start` goes with a single file."""
        for uri in uris:
            with open(uri, "rb") as file:
                file.seek(start)
                yield from iter(lambda: file.read(CHUNK), b"")

    def read_matching(self, pattern: str) -> Iterator[bytes]:
        return self.read(list(self.list(pattern)))

    def is_folder(self, uri: str) -> bool:
        return os.path.isdir(uri)

    def is_unused(self, uri: str) -> bool:
        """Whether nothing is at `uri`. An empty folder counts, and may be removed on the way."""
        return not self.list(uri)

    def make_folder(self, uri: str) -> None:
        os.makedirs(uri, exist_ok=True)

    def put(self, path: str, uri: str) -> None:
        """Copy a local file or folder to `uri`, whose parent exists. Folders merge."""
        if not os.path.isdir(os.path.dirname(uri)):
            raise PatternError(f"{uri}: a task cannot see this folder; all nodes must share it")
        if os.path.isdir(path):
            os.makedirs(uri, exist_ok=True)
            self.put_into([os.path.join(path, name) for name in os.listdir(path)], uri)
            return
        draft = os.path.join(os.path.dirname(uri), f".{os.getpid()}.{os.path.basename(uri)}")
        shutil.copyfile(path, draft)
        os.replace(draft, uri)

    def put_into(self, paths: Sequence[str], folder: str) -> None:
        for path in paths:
            self.put(path, f"{folder}/{os.path.basename(path)}")

    @contextmanager
    def filling(self, folder: str, scratch: str | None = None) -> Iterator[str]:
        """Gives a local folder, whose contents are copied into `folder` at the end."""
        with tempfile.TemporaryDirectory(dir=scratch) as local:
            yield local
            if any(files for _, _, files in os.walk(local)):
                self.put_into([os.path.abspath(f"{local}/{n}") for n in os.listdir(local)], folder)

    def remove(self, uri: str) -> None:
        shutil.rmtree(uri, ignore_errors=True)


def escaped(uri: str) -> str:
    return re.sub(f"({GLOB_CHARACTERS})", r"\\\1", uri)


def parent_of(uri: str) -> str:
    """With its last slash, since `hdfs:` is no folder and `hdfs://host` is the user's own.

    >>> parent_of("hdfs:///out"), parent_of("hdfs://host/a/out")
    ('hdfs:///', 'hdfs://host/a/')
    """
    return uri[: uri.rfind("/") + 1]


def _as_job_owner() -> dict[str, str]:
    """Without Kerberos, a task's process belongs to `yarn`, who may not write the job's folders."""
    owner = os.environ.get("mapreduce_job_user_name") or os.environ.get("SPARK_USER")
    return {"HADOOP_USER_NAME": owner} if owner else {}


class HadoopShell(FileSystem):
    """Whatever `hadoop fs` reaches. Each call starts a JVM, so calls take many files at once."""

    seeks = False

    def __init__(self, command: Sequence[str]) -> None:
        self.command = list(command)

    @classmethod
    def in_container(cls, uri: str, settings: Sequence[str] = ()) -> HadoopShell:
        """A task may have no `hadoop` on its PATH, but YARN gives it Java and the class path."""
        java = os.path.join(os.environ.get("JAVA_HOME", "/usr"), "bin", "java")
        heap = 128 if uri.startswith("hdfs:") else 256  # Java holds the index of a cloud SDK's jar
        flags = [f"-Xmx{heap}m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]
        flags += ["-XX:CompressedClassSpaceSize=64m", "-XX:ReservedCodeCacheSize=32m"]
        quiet = "-Dlog4j.configuration=none"  # so that no log line can land among a file's bytes
        return cls([java, *flags, quiet, "org.apache.hadoop.fs.FsShell", *settings])

    def _output(self, *arguments: str, missing_ok: bool = False) -> Iterator[bytes]:
        with tempfile.TemporaryFile() as errors:
            try:
                process: Any = subprocess.Popen(
                    [*self.command, *arguments],
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.PIPE,
                    stderr=errors,
                    env={**_as_job_owner(), **os.environ, "LC_ALL": "C.UTF-8"},
                )
            except FileNotFoundError:
                raise PatternError(f"cannot run {self.command[0]}; set --hadoop-bin") from None
            try:
                yield from iter(lambda: process.stdout.read(CHUNK), b"")
                status = process.wait()
            finally:
                process.kill()
                process.stdout.close()
                process.wait()
            errors.seek(0)
            said = errors.read().decode(errors="replace").partition("\nUsage: ")[0].strip()
        if status and not (missing_ok and "No such file" in said):
            raise PatternError(f"hadoop fs {arguments[0]} failed: {said[-1000:]}")

    def _call(self, *arguments: str, missing_ok: bool = False) -> str:
        return b"".join(self._output(*arguments, missing_ok=missing_ok)).decode()

    def list(self, pattern: str) -> dict[str, int]:
        listing = self._call("-ls", "-R", pattern, missing_ok=True)
        rows = re.findall(r"^-.*?\s(\d+) \d{4}-\d\d-\d\d \d\d:\d\d (.*)$", listing, re.MULTILINE)
        authority = re.match(r"[^/]*//[^/]*|", pattern)[0]  # type: ignore[index]
        return {(authority if uri[0] == "/" else "") + uri: int(size) for size, uri in rows}

    def read(self, uris: Sequence[str], start: int = 0) -> Iterator[bytes]:
        for first in range(0, len(uris), 500):
            for chunk in self._output("-cat", *map(escaped, uris[first : first + 500])):
                yield chunk[start:]
                start = max(start - len(chunk), 0)

    def read_matching(self, pattern: str) -> Iterator[bytes]:
        return self._output("-cat", pattern, missing_ok=True)

    def is_folder(self, uri: str) -> bool:
        return self._call("-ls", "-d", escaped(uri), missing_ok=True).startswith("d")

    def is_unused(self, uri: str) -> bool:
        try:
            self._call("-rmdir", uri, missing_ok=True)  # a job wants not even an empty folder
        except PatternError as error:
            if not re.search("not empty|not a directory", str(error)):
                raise
            return False
        return True

    def make_folder(self, uri: str) -> None:
        self._call("-mkdir", "-p", uri)

    def put(self, path: str, uri: str) -> None:
        keeps_name = uri == parent_of(uri) + os.path.basename(path)
        self._call("-put", "-f", path, parent_of(uri) if keeps_name else uri)

    def put_into(self, paths: Sequence[str], folder: str) -> None:
        for first in range(0, len(paths), 500):  # the shell reads each local path as a URI
            self._call("-put", "-f", *map(quote, paths[first : first + 500]), folder + "/")

    def move(self, uri: str, target: str) -> None:
        """It is no failure if another run has put the same there first."""
        try:
            self._call("-mv", uri, target)
        except PatternError:
            if not self.list(target):
                raise

    def remove(self, uri: str) -> None:
        self._call("-rm", "-R", "-f", "-skipTrash", escaped(uri))


class S3(FileSystem):
    def __init__(self, client: Any = None) -> None:
        self._client = client

    @property
    def client(self) -> Any:
        if self._client is None:
            import boto3

            self._client = boto3.client("s3")
        return self._client

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return S3, ()  # a task uses its node's own credentials

    @staticmethod
    def _place(uri: str) -> dict[str, str]:
        bucket, _, key = uri.split("://", 1)[1].partition("/")
        return {"Bucket": bucket, "Key": key}

    def list(self, pattern: str) -> dict[str, int]:
        bucket, key = self._place(pattern.rstrip("/")).values()
        prefix = re.sub(r"\\(.)", r"\1", re.match(r"(?:\\.|[^[*?])*", key)[0])  # type: ignore[index]
        levels = (
            re.sub(r"\\(.)", lambda match: glob.escape(match[1]), key).split("/") if key else []
        )
        found = {}
        is_plain = prefix == re.sub(r"\\(.)", r"\1", key)
        for item in self._at(bucket, prefix) if is_plain else self._objects(bucket, prefix):
            names = item["Key"].split("/")
            matches = all(map(fnmatch.fnmatchcase, names, levels)) and len(names) >= len(levels)
            if matches and not item["Key"].endswith(_FOLDER_MARKS):
                found[f"{pattern.split('://')[0]}://{bucket}/{item['Key']}"] = item["Size"]
        return found

    def _objects(self, bucket: str, prefix: str) -> Iterator[Any]:
        pages = self.client.get_paginator("list_objects_v2").paginate(Bucket=bucket, Prefix=prefix)
        return (item for page in pages for item in page.get("Contents", ()))

    def _at(self, bucket: str, key: str) -> Iterator[Any]:
        """An object, or those in a folder. A folder's policy denies a prefix with no slash."""
        has_file = False
        for name in (key, key + "_$folder$") if key else ():
            try:
                yield {
                    "Key": name,
                    "Size": self.client.head_object(Bucket=bucket, Key=name)["ContentLength"],
                }
                has_file |= name == key
            except self.client.exceptions.ClientError as error:
                if error.response["Error"]["Code"] not in ("403", "404"):
                    raise
        try:
            yield from self._objects(bucket, key and key + "/")
        except self.client.exceptions.ClientError:
            if not has_file:
                raise

    def _delete(self, uri: str, only_marks: bool) -> None:
        """The marks that stand for folders go too, or Hadoop would say that the folder exists."""
        bucket, key = self._place(uri.rstrip("/")).values()
        for name in [item["Key"] for item in self._at(bucket, key)]:
            if name.endswith(_FOLDER_MARKS) or not only_marks:
                self.client.delete_object(Bucket=bucket, Key=name)

    def read(self, uris: Sequence[str], start: int = 0) -> Iterator[bytes]:
        for uri in uris:
            yield from self._resuming(uri, start)

    def _resuming(self, uri: str, start: int) -> Iterator[bytes]:
        """A connection that breaks is opened again where it stopped, on the same version."""
        from botocore.exceptions import HTTPClientError, IncompleteReadError

        same: dict[str, str] = {}
        failures = 0
        while True:
            extent = {"Range": f"bytes={start}-"} if start else {}
            reply = self.client.get_object(**self._place(uri), **extent, **same)
            same, end = {"IfMatch": reply["ETag"]}, start + reply["ContentLength"]
            try:
                with closing(reply["Body"]) as body:
                    while start < end and (chunk := body.read(CHUNK)):
                        start, failures = start + len(chunk), 0
                        yield chunk
                return
            except (HTTPClientError, IncompleteReadError) as error:
                if (failures := failures + 1) > 4:
                    raise PatternError(f"{uri}: the connection keeps breaking ({error})") from None

    def is_unused(self, uri: str) -> bool:
        if self.list(uri):
            return False
        self._delete(uri, only_marks=True)
        return True

    def make_folder(self, uri: str) -> None:
        """S3 has none."""

    def put(self, path: str, uri: str) -> None:
        if os.path.isdir(path):
            self.put_into([os.path.join(path, name) for name in os.listdir(path)], uri)
        else:
            self.client.upload_file(path, **self._place(uri))

    def remove(self, uri: str) -> None:
        self._delete(uri, only_marks=False)
