"""The built-in corpora that are fetched once, at a pinned commit, and checked against their SHA-256 sums."""

import logging
import os
import sys
from functools import cache
from pathlib import Path
from typing import NamedTuple

import pooch
import requests

from nmt.errors import NmtError

logger = logging.getLogger(__name__)


class Download(NamedTuple):
    home: str
    terms: str
    patterns: dict[str, str]  # for each split, its file's name with {} for the language
    sha256: dict[str, str]
    mono: dict[str, str]  # by language


_GITHUB = "https://raw.githubusercontent.com"
DOWNLOADS = {
    "multi30k": Download(
        f"{_GITHUB}/multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/raw",
        "Multi30k (Elliott, Frank, Sima'an and Specia 2016; French: Elliott et al. 2017) is for "
        "non-commercial research and education only. Terms: https://github.com/multi30k/dataset",
        {"train": "train.{}.gz", "valid": "val.{}.gz", "test": "test_2016_flickr.{}.gz"},
        {
            "test_2016_flickr.de.gz": "9204244e408ccb38d2a55cfcd344df15005fc42a07a6e55ca6c52b6ababb8cc8",
            "test_2016_flickr.en.gz": "611d361c6334bc7246101d48097c13cf5c4413c5befc793cc629934359d532d9",
            "test_2016_flickr.fr.gz": "6d326e188d259fb1d04ac19eae3af956559b3a0b93d7635e56c90987c40c8b90",
            "train.de.gz": "726e39b2fa9eb9ffb6dc763fb35a179f80fae06ffc5d28b6ace5faa883de28a6",
            "train.en.gz": "d79cfa999dd4c51d2cb42499b6796d5a882c3a8a961923c25a898c90f8bbd56f",
            "train.fr.gz": "622e75069e9f4c577425c4f277116ce66e63a2401c0a2312d90073cb12379a3c",
            "val.de.gz": "f0cba2f995189cf5770f29a8a9a537a3ad3f51657ad873405082ff6863a5e75a",
            "val.en.gz": "14f7d25ddd868909a9213e361768460edcacdd6ab9d1e77b92560dc10c10dc28",
            "val.fr.gz": "ca3106f1a72390591d25f6c45cb4cd39dec4cd3f123e099748a3ce5256c160e9",
        },
        mono={},
    ),
    "chren": Download(
        f"{_GITHUB}/ZhangShiyue/ChrEn/fc13eff4ace54f657459b8a4facdd811a44a8d9b/data",
        "ChrEn (Zhang, Frey and Bansal 2020) is for research only, and its texts belong to their authors and "
        "translators. Terms: https://github.com/ZhangShiyue/ChrEn",
        {"train": "parallel/train.{}", "valid": "parallel/dev.{}", "test": "parallel/test.{}"},
        {
            "parallel/train.chr": "42a94da47dbfa2b67be85a5f813a43e2d3b6456d7d2bb94870e278d8e5ce8d70",
            "parallel/train.en": "797b1fb523135c61a2021aae7185ce0ba50752df084bff2e7597db6ce69664c7",
            "parallel/dev.chr": "7a3f7da75bfb8f06403fd9f4bf2fc378e2b6183c7c9a7eaadc6972df257728d8",
            "parallel/dev.en": "dffafdee460b1c009026a49e2432db3739743f75e8730aa8b452b5b8a3526383",
            "parallel/test.chr": "2587883d8d8f9e3bbc0eb3286af741ac7773fda40863a82c26ecac7123c2bfd7",
            "parallel/test.en": "74c34ac3da2383e0884de005d1950b0ed0c41f85fc4f0cf06ca6503aa0f3d5f0",
            "monolingual/chr": "51d905935b529535923757e92fd51991f84073aaad76c9797ef9a9f213198370",
            "monolingual/en10000": "6c4088da01a73856195f05f2b51b8bf2659279e0623cf1d0d359f440a709c78f",
        },
        mono={"chr": "monolingual/chr", "en": "monolingual/en10000"},
    ),
}
TIMEOUT_SECONDS = 20


def cache_folder() -> Path:
    if chosen := os.environ.get("NMT_CACHE"):
        return Path(chosen).expanduser()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "nmt"


def split_files(corpus: str, split: str, languages: tuple[str, str]) -> list[Path]:
    patterns = DOWNLOADS[corpus].patterns
    needed = [pattern.format(language) for pattern in patterns.values() for language in languages]
    return [_fetch(corpus, patterns[split].format(language), needed) for language in languages]


def mono_file(corpus: str, language: str) -> Path:
    name = DOWNLOADS[corpus].mono.get(language) if corpus in DOWNLOADS else None
    if name is None:
        raise NmtError(f"{corpus} has no monolingual text in {language}.", option="mono")
    return _fetch(corpus, name, [name])


def _fetch(corpus: str, name: str, needed: list[str]) -> Path:
    """The checked file in the cache, downloaded if need be. `needed` are all the files of the job."""
    _show_terms(corpus)
    download = DOWNLOADS[corpus]
    path = cache_folder() / corpus / Path(name).name
    url = f"{(os.environ.get('NMT_MIRROR') or download.home).rstrip('/')}/{name}"
    downloader = pooch.HTTPDownloader(progressbar=sys.stderr.isatty(), timeout=TIMEOUT_SECONDS)
    try:
        return Path(pooch.retrieve(url, download.sha256[name], path.name, path.parent, downloader=downloader))
    except requests.RequestException as error:
        cause = f"Could not download {url} ({error})."
    except OSError as error:
        raise NmtError(
            f"Cannot write {path} ({error.strerror or error}).", "Set NMT_CACHE to another folder."
        ) from None
    except ValueError:
        cause = f"{url} does not have the expected SHA-256 sum, so it was not kept."
    raise NmtError(
        cause,
        "Set NMT_MIRROR to the URL of a folder that has the files, or fetch these by hand "
        f"into {path.parent}:\n" + "\n".join(f"  {download.home}/{each}" for each in needed),
    )


@cache
def _show_terms(corpus: str) -> None:
    logger.info(DOWNLOADS[corpus].terms)
