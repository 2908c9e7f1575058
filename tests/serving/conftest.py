import pytest
from commands import nmt
from runs import STORED, train_here
from servers import served

KINDS = STORED.parent / "v1_kinds"
CHINESE = [
    ("一只狗在跑。", "A dog runs."),
    ("猫在睡觉，狗在叫。", "The cat sleeps."),
    ("下雨了吗？", "Is it raining?"),
]


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """Three models from English to German, and one from Chinese whose name is markup."""
    folder = tmp_path_factory.mktemp("served")
    rows = (f"{zh * times}\t{' '.join([en] * times)}\n" for zh, en in CHINESE for times in range(1, 9))
    (folder / "pairs.tsv").write_text("".join(rows), "utf-8")
    sizes = ["--valid-size", 0, "--test-size", 0]
    nmt("prepare", folder / "pairs.tsv", "--src", "zh", "--tgt", "en", "--out", folder / "data", *sizes)
    train_here(folder / "<i>zh", data=folder / "data")
    with served(STORED / "run", KINDS / "bahdanau_gru", KINDS / "local_p_word", folder / "<i>zh") as process:
        yield process
