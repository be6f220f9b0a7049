"""A hub model that must be exactly the one that erduck's own weights were trained on."""

import hashlib
from pathlib import Path
from typing import NamedTuple

from huggingface_hub import hf_hub_download

from erduck.errors import ErduckError
from erduck.neural.loading import load_pretrained


class Pinned(NamedTuple):
    name: str
    revision: str
    checksums: dict[str, str]  # SHA-256, by file

    def folder(self, given: str | None) -> str:
        """The folder that `base_model :=` gave, or the hub's copy, once its files are known to be the right ones."""
        remedy = (
            f"On a machine that reaches the model hub, run `hf download {self.name} {' '.join(self.checksums)} "
            f"--revision {self.revision} --force-download --local-dir FOLDER`. Then pass a copy of that folder as "
            "base_model := 'FOLDER'."
        )
        if given is None or given == self.name:
            given = load_pretrained(self.name, "base_model", self._download, remedy)
        for file, checksum in self.checksums.items():
            try:
                with Path(given, file).open("rb") as content:
                    is_right = hashlib.file_digest(content, "sha256").hexdigest() == checksum
            except OSError as error:
                raise self._refusal(f"{file} in {given!r} cannot be read ({error.strerror}). {remedy}") from error
            if not is_right:
                raise self._refusal(f"{file} in {given!r} has another checksum. {remedy}")
        return given

    def _download(self, offline: bool) -> str:
        paths = [
            hf_hub_download(self.name, file, revision=self.revision, local_files_only=offline)
            for file in self.checksums
        ]
        return str(Path(paths[0]).parent)

    def _refusal(self, cause: str) -> ErduckError:
        return ErduckError(f"erduck's adapter fits only revision {self.revision[:7]} of {self.name!r}, but {cause}")
