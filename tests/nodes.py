"""A Python like a cluster node's, which has nothing of this environment but what a job ships."""

import sysconfig
import tarfile
import venv

from mrpatterns.runners.cluster.shipping import packages_archive


def python_with_shipped_packages(folder):
    venv.create(folder, symlinks=True)
    with tarfile.open(packages_archive([])) as archive:
        archive.extractall(sysconfig.get_path("purelib", "venv", {"base": str(folder)}))
    return f"{folder}/bin/python"
