"""Pretrained hub models, pinned by file hash because mirrors report different revisions."""

import hashlib
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from huggingface_hub import hf_hub_download
from transformers.utils import logging as transformers_logging

from funnyscenes_export.errors import CheckpointError

WEIGHTS_FILE = "model.safetensors"

transformers_logging.set_verbosity_error()
transformers_logging.disable_progress_bar()


@dataclass(frozen=True)
class HubModel:
    name: str
    licence: str
    hashes: dict[str, str] = field(hash=False)

    @property
    def source(self) -> str:
        return f"{self.name}@{self.hashes[WEIGHTS_FILE][:12]}"

    def get_directory(self, checkpoints: Path | None = None) -> Path:
        """Return the verified model directory: its subdirectory of `checkpoints`, else the hub
        cache."""
        local_directory = checkpoints and checkpoints / self.name.partition("/")[2]
        return _get_verified_directory(
            self, local_directory if local_directory and local_directory.is_dir() else None
        )


@cache
def _get_verified_directory(model: HubModel, local_directory: Path | None) -> Path:
    for name, expected in model.hashes.items():
        try:
            path = (
                local_directory / name
                if local_directory
                else Path(hf_hub_download(model.name, name))
            )
            actual = compute_sha256(path)
        except Exception as error:  # the hub client propagates its HTTP library's errors
            raise CheckpointError(f"{name} of {model.name} is unavailable: {error}") from error
        if actual != expected:
            raise CheckpointError(f"{path} has SHA-256 {actual}, expected {expected}")
    return path.parent


def compute_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _describe_whisper(
    size: str, config_hash: str, generation_hash: str, weights_hash: str
) -> HubModel:
    hashes = {
        "config.json": config_hash,
        "generation_config.json": generation_hash,
        "tokenizer.json": "27fc476bfe7f17299480be2273fc0608e4d5a99aba2ab5dec5374b4482d1a566",
        WEIGHTS_FILE: weights_hash,
    }
    return HubModel(f"openai/whisper-{size}", "Apache-2.0", hashes)


WHISPERS = {
    "tiny": _describe_whisper(
        "tiny",
        "ffdccec4f3211f4c63310f2b7098f309fe70f3952cedc5e4d11e43f5b2379b98",
        "a5d5325911f16e74001a72fa13d6e208eee51548f994646de1f4b4cc8b35b512",
        "7ebd0e69e78190ffe1438491fa05cc1f5c1aa3a4c4db3bc1723adbb551ea2395",
    ),
    "base": _describe_whisper(
        "base",
        "a153c53883a6799b6f056b4a8d1a515c9926d03994682ba88a7616618d7da0c1",
        "444b3f636d2fff89dd9ecf549e2a085b61f7ff0fa0246d4628bac6a3b8cc9ba4",
        "07cadb9f25677c8d50df603e66a98fbd842cce45047139baeb16e6219a1e807b",
    ),
    "small": _describe_whisper(
        "small",
        "e6a2b489da1b5aed65a8eb8d1e7466fa867ad5643a8bc138ba708bd56b2875c4",
        "71565b8ef50d0bf7a1193ed4bbed195b94e70c18894d81bba2f1233dcec3ab53",
        "1d7734884874f1a1513ed9aa760a4f8e97aaa02fd6d93a3a85d27b2ae9ca596b",
    ),
}
SOUND_ENCODER = WHISPERS["base"]
XCLIP = HubModel(
    "microsoft/xclip-base-patch32",
    "MIT",
    {
        "config.json": "13bb919d1ef16f3b80b03cdf5c575d688dfafd21d12566849cc557b00e058ce3",
        WEIGHTS_FILE: "abf286e8cdd0612761c3e42d3a55eca998382dfa67a04a0f3fdcdfa4f150cdbb",
    },
)
OWLVIT = HubModel(
    "google/owlvit-base-patch32",
    "Apache-2.0",
    {
        "config.json": "b5934e0d2933194b8a85f93674e577feaa1a1ba2dc1d143b2d5e5305ff7a9d7c",
        "merges.txt": "9fd691f7c8039210e0fced15865466c65820d09b63988b0174bfe25de299051a",
        "tokenizer_config.json": "da35aceebeda2adf44094a5867940b09379323b9390fa9197b57044e106bfb6e",
        "vocab.json": "e089ad92ba36837a0d31433e555c8f45fe601ab5c221d4f607ded32d9f7a4349",
        WEIGHTS_FILE: "4dbe0399f0b7d7c8dddf1535a98769cc30743bebc877aea681998c8d984ce52b",
    },
)
BERT = HubModel(
    "google-bert/bert-base-uncased",
    "Apache-2.0",
    {
        "config.json": "7160e1553ad2ca51d8c1cb066be533db31826e12d173824c1bb0cb1a4f187d20",
        "tokenizer.json": "ce64fce797c24f68df90b40a3f74f579b336a493db14bd583fd520ea0d8c9a98",
        WEIGHTS_FILE: "68d45e234eb4a928074dfd868cead0219ab85354cc53d20e772753c6bb9169d3",
    },
)
MINILM = HubModel(
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    "Apache-2.0",
    {
        "config.json": "6300193cb75e01cf80c96decef7187dfb33094d97cc1490b7ead6ff134476e4e",
        "tokenizer.json": "2c3387be76557bd40970cec13153b3bbf80407865484b209e655e5e4729076b8",
        WEIGHTS_FILE: "eaa086f0ffee582aeb45b36e34cdd1fe2d6de2bef61f8a559a1bbc9bd955917b",
    },
)
ROBERTA = HubModel(
    "FacebookAI/roberta-base",
    "MIT",
    {
        "config.json": "ef0185e2aae6e06c5f105a285006952c340e20c7dbf43c86ec82601b13fc45e9",
        "tokenizer.json": "847bbeab6174d66a88898f729d52fa8d355fafe1bea101cf960dd404581df70e",
        WEIGHTS_FILE: "5bde1d28afb363d0103324efeb5afc8b2b397fe5e04beabb9b1ef355255ade81",
    },
)
TEXT_ENCODERS = {model.source: model for model in (MINILM, BERT, ROBERTA)}
