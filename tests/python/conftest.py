"""Fixtures and options shared by every test."""

import pytest

pytest.register_assert_rewrite("support")
pytest_plugins = [
    "support.loopback",
    "support.public_files",
    "support.servers",
    "support.clouds",
    "support.training",
]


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
