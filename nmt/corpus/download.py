"""Multi30k, fetched once at a pinned commit and checked against its SHA-256 sums."""

import logging
import os
import sys
from functools import cache
from pathlib import Path

import pooch
import requests

from nmt.errors import NmtError

logger = logging.getLogger(__name__)

COMMIT = "a3d2e0d26b56f3846f66a952536ffed4e401d05a"
HOME = f"https://raw.githubusercontent.com/multi30k/dataset/{COMMIT}/data/task1/raw"
STEMS = {"train": "train", "valid": "val", "test": "test_2016_flickr"}
SHA256 = {
    "test_2016_flickr.de.gz": "9204244e408ccb38d2a55cfcd344df15005fc42a07a6e55ca6c52b6ababb8cc8",
    "test_2016_flickr.en.gz": "611d361c6334bc7246101d48097c13cf5c4413c5befc793cc629934359d532d9",
    "test_2016_flickr.fr.gz": "6d326e188d259fb1d04ac19eae3af956559b3a0b93d7635e56c90987c40c8b90",
    "train.de.gz": "726e39b2fa9eb9ffb6dc763fb35a179f80fae06ffc5d28b6ace5faa883de28a6",
    "train.en.gz": "d79cfa999dd4c51d2cb42499b6796d5a882c3a8a961923c25a898c90f8bbd56f",
    "train.fr.gz": "622e75069e9f4c577425c4f277116ce66e63a2401c0a2312d90073cb12379a3c",
    "val.de.gz": "f0cba2f995189cf5770f29a8a9a537a3ad3f51657ad873405082ff6863a5e75a",
    "val.en.gz": "14f7d25ddd868909a9213e361768460edcacdd6ab9d1e77b92560dc10c10dc28",
    "val.fr.gz": "ca3106f1a72390591d25f6c45cb4cd39dec4cd3f123e099748a3ce5256c160e9",
}
TIMEOUT_SECONDS = 20


def cache_folder() -> Path:
    if chosen := os.environ.get("NMT_CACHE"):
        return Path(chosen).expanduser()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "nmt"


def multi30k_file(split: str, language: str, languages: tuple[str, str]) -> Path:
    """The checked file in the cache, downloaded if need be. `languages` are those of the whole job."""
    _show_terms()
    path = cache_folder() / "multi30k" / f"{STEMS[split]}.{language}.gz"
    url = f"{(os.environ.get('NMT_MIRROR') or HOME).rstrip('/')}/{path.name}"
    downloader = pooch.HTTPDownloader(progressbar=sys.stderr.isatty(), timeout=TIMEOUT_SECONDS)
    try:
        return Path(pooch.retrieve(url, SHA256[path.name], path.name, path.parent, downloader=downloader))
    except requests.RequestException as error:
        cause = f"Could not download {url} ({error})."
    except OSError as error:
        raise NmtError(
            f"Cannot write {path} ({error.strerror or error}).", "Set NMT_CACHE to another folder."
        ) from None
    except ValueError:
        cause = f"{url} does not have the expected SHA-256 sum, so it was not kept."
    names = [f"{stem}.{code}.gz" for stem in STEMS.values() for code in languages]
    raise NmtError(
        cause,
        "Set NMT_MIRROR to the URL of a folder that has the files, or fetch these by hand "
        f"into {path.parent}:\n" + "\n".join(f"  {HOME}/{name}" for name in names),
    )


@cache
def _show_terms() -> None:
    logger.info(
        "Multi30k (Elliott, Frank, Sima'an and Specia 2016; French: Elliott et al. 2017) is for "
        "non-commercial research and education only. Terms: https://github.com/multi30k/dataset"
    )
