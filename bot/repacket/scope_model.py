"""The earlier way to get the model that `check_packet` and `judge_scope` take."""

from pathlib import Path

from repacket_packets.reader.offline import OfflineReader, offline_reader


def load_scope_model(home: Path, folder: Path | None = None) -> OfflineReader:
    """The offline reader. It ships in the package, so neither folder is looked at."""
    return offline_reader()
