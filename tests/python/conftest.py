"""Fixtures and options shared by every test."""

import os
from pathlib import Path

import pytest

pytest.register_assert_rewrite("support")
pytest_plugins = ["support.servers"]

PROJECT = Path(__file__).resolve().parents[2]


def pytest_addoption(parser):
    parser.addoption("--slow", action="store_true", help="also run the tests marked slow")


def pytest_configure(config):
    config.addinivalue_line("markers", "slow: needs minutes or gigabytes; runs only with --slow")


def pytest_collection_modifyitems(config, items):
    if config.getoption("--slow"):
        return
    for item in items:
        if item.get_closest_marker("slow"):
            item.add_marker(pytest.mark.skip(reason="slow: run with --slow"))


@pytest.fixture(scope="session")
def corpus():
    """The directory of public test files, which are not part of the repository."""
    path = Path(os.environ.get("LAMELLA_SHARED", PROJECT.parent / "shared")) / "corpus"
    if not path.is_dir():
        pytest.skip(f"no corpus at {path}; set LAMELLA_SHARED to the directory that holds it")
    return path
