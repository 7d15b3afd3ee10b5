"""The pretrained files that our adapter was trained on: finding, fetching and checking them."""

import hashlib
import logging
import os
from dataclasses import dataclass
from pathlib import Path

from repacket.errors import Unavailable

log = logging.getLogger(__name__)

REPOSITORY = "FacebookAI/roberta-base"
REVISION = "e2da8e2f811d1448a5b465c236feacd80ffbac7b"
TENSORS = "model.safetensors"
TOKENIZER = "tokenizer.json"
# On any other weights the adapter would answer just as confidently, and at random.
_SHA256 = {
    TOKENIZER: "847bbeab6174d66a88898f729d52fa8d355fafe1bea101cf960dd404581df70e",
    TENSORS: "5bde1d28afb363d0103324efeb5afc8b2b397fe5e04beabb9b1ef355255ade81",
}


@dataclass(frozen=True, slots=True)
class Pretrained:
    folder: Path
    no_download: str | None  # why missing files may not be fetched

    @classmethod
    def locate(cls, home: Path, folder: Path | None) -> "Pretrained":
        """In `folder`, else in `home`/scope-model if that exists, else in Hugging Face's cache."""
        if folder is None and (home / "scope-model").is_dir():
            folder = home / "scope-model"
        if folder is None:
            return cls.from_hub()
        return cls(folder, "nothing is downloaded to a folder that you chose")

    @classmethod
    def from_hub(cls) -> "Pretrained":
        from huggingface_hub import constants

        # The cache's documented layout. Asking the client for it would cost 12 MB of imports.
        model = Path(constants.HF_HUB_CACHE, f"models--{REPOSITORY.replace('/', '--')}")
        offline = "HF_HUB_OFFLINE is set" if constants.HF_HUB_OFFLINE else None
        return cls(model / "snapshots" / REVISION, offline)

    def expected(self) -> bool:
        """Whether the files are there or may be fetched. Reads none of them."""
        return not (self.no_download and self.missing())

    def obtain(self) -> Path:
        """The folder, with the right files in it."""
        for name in self.missing():
            if self.no_download:
                raise Unavailable(f"{self.folder} has no {name}, and {self.no_download}")
            _download(name)
        for name, wanted in _SHA256.items():
            with (self.folder / name).open("rb") as file:
                if hashlib.file_digest(file, "sha256").hexdigest() != wanted:
                    raise Unavailable(f"{self.folder / name} is damaged, or from another model")
        return self.folder

    def missing(self) -> list[str]:
        # Unlike Path.is_file, this does not raise on a folder that we may not enter.
        return [name for name in _SHA256 if not os.path.isfile(self.folder / name)]  # noqa: PTH113


def _download(name: str) -> None:
    from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url

    log.info("Downloading %s of %s, once.", name, REPOSITORY)
    try:
        # With no network this fails at once, where the download would retry for half a minute.
        get_hf_file_metadata(hf_hub_url(REPOSITORY, name, revision=REVISION))
        hf_hub_download(REPOSITORY, name, revision=REVISION)
    except Exception as error:  # the hub passes on the errors of whichever transport it used
        raise Unavailable(f"downloading {name} failed with {type(error).__name__}") from error
