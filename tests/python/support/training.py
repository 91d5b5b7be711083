"""PyTorch and a Ray cluster on loopback, for the slow tests that need the `training` group."""

import tempfile

import pytest

_MISSING = "needs the dependency group `training`: pip install --group training"


@pytest.fixture(scope="session")
def torch():
    module = pytest.importorskip("torch", reason=_MISSING)
    import lamella.torch  # noqa: F401

    return module


@pytest.fixture(scope="module")
def ray_cluster():
    """tests/loopback.env keeps Ray on loopback. Without accelerators, it asks no cloud of those."""
    ray = pytest.importorskip("ray", reason=_MISSING)
    # The folder holds sockets, whose paths must be short.
    with tempfile.TemporaryDirectory(prefix="ray") as folder:
        ray.init(
            address="local",
            num_cpus=2,
            num_gpus=0,
            resources={"TPU": 0},
            object_store_memory=256 << 20,
            include_dashboard=False,
            _temp_dir=folder,
        )
        try:
            yield ray
        finally:
            ray.shutdown()
