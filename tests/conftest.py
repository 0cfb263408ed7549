from contextlib import ExitStack, closing

import pytest
from hypothesis import settings

from asconlink_common.address import free_loopback_address
from asconlink_deploy.lab.local import Lab
from asconlink_deploy.lab.postgres import local_postgres
from asconlink_deploy.site.creation import create_site
from support import ROOT
from support.hardware import Sysfs
from support.world import World

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """The lab's test takes minutes, so it comes first, and the run does not end waiting for it."""
    items.sort(key=lambda item: not item.nodeid.startswith("tests/deploy/lab/"))


def pytest_generate_tests(metafunc):
    marked = metafunc.definition.get_closest_marker
    if "database" in metafunc.fixturenames and marked("both_stores") and not marked("sqlite_only"):
        metafunc.parametrize("database", ["sqlite", "postgres"], indirect=True)


@pytest.fixture(scope="session")
def postgres():
    with local_postgres() as server:
        yield server


@pytest.fixture
def database(request):
    """The address of an empty database, in the second run of a test that is marked `both_stores`."""
    return request.getfixturevalue("postgres").new_database() if getattr(request, "param", "") == "postgres" else None


@pytest.fixture
def world(tmp_path, monkeypatch, database):
    with closing(World(tmp_path, postgres=database)) as world:
        monkeypatch.setattr("asconlink_deploy.site.enrolment.Clock", lambda: world)
        yield world


@pytest.fixture
def new_lab(tmp_path):
    """Makes a site on free loopback ports. Nothing runs yet, and all that is started ends with the test."""
    with ExitStack() as labs:

        def make(name="site", **options):
            site = create_site(tmp_path / name, free_loopback_address(), **options)
            return labs.enter_context(closing(Lab(site)))

        yield make


@pytest.fixture
def lab(new_lab, database):
    """A running Mosquitto and gateway."""
    lab = new_lab(postgres=database)
    lab.start_broker()
    lab.start_gateway()
    lab.wait_until_healthy()
    return lab


@pytest.fixture(scope="session")
def shared():
    """The designers' vectors and real-world input files, which are not ours to ship."""
    folder = ROOT.parent / "shared"
    if not folder.is_dir():
        pytest.skip("the folder of third-party vectors and inputs is not beside this clone")
    return folder


@pytest.fixture
def sysfs(tmp_path):
    return Sysfs(tmp_path / "pi")
