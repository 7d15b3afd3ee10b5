"""The released commit's source, from git, to run beside today's."""

import io
import os
import subprocess
import tarfile
from pathlib import Path

RELEASED = "6b7e727"


def unpack_release(folder):
    """The environment in which Python imports that commit, or None if git does not have it."""
    archive = subprocess.run(
        ["git", "archive", RELEASED, "bot", "packets/repacket_packets"],
        cwd=Path(__file__).parents[2],
        capture_output=True,
    )
    if archive.returncode:
        return None
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extraction_filter = getattr(tarfile, "data_filter", None)
        files.extractall(folder)
    # With a folder for its model, and none in it, that release goes by its rules alone.
    path = f"{folder}/bot{os.pathsep}{folder}/packets"
    return {"PYTHONPATH": path, "REPACKET_SCOPE_MODEL_DIR": str(folder)}
