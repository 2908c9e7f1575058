import gc
import os
import re
import signal

import pytest

# Tests run side by side on few cores; child processes inherit this.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

from hypothesis import settings

pytest_plugins = ["model_fixtures"]

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


def pytest_configure():
    # A shell's background job ignores SIGINT, and so would every process that a test starts.
    signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_collection_finish():
    gc.freeze()  # the collector need not look through torch's objects again and again


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """CI installs a browser and gettext, so there a test that skips for want of one fails."""
    report = yield
    if os.environ.get("NMT_REQUIRE_TOOLS") and report.skipped and not hasattr(report, "wasxfail"):
        _, _, reason = report.longrepr
        if re.search("chromium|browser|playwright|msgfmt|gettext", reason, re.IGNORECASE):
            report.outcome = "failed"
            report.longrepr = f"NMT_REQUIRE_TOOLS is set, and yet: {reason}"
    return report


@pytest.fixture
def in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
