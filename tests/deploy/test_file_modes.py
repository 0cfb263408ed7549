import os

import pytest

from asconlink_common.errors import Failure
from asconlink_deploy.doctor.files import modes

pytestmark = pytest.mark.system("root")
ROOT_GROUP, SHARED_GROUP = 0, 65534


def made(path, mode, group):
    path.touch()
    path.chmod(mode)
    os.chown(path, 0, group)
    return [path]


def test_the_store_may_be_read_by_its_owner_s_own_group(tmp_path):
    assert modes(made(tmp_path / "store.db", 0o640, ROOT_GROUP)) == "only their owner has access"


@pytest.mark.parametrize(
    ("name", "mode", "group"),
    [
        ("store.db", 0o640, SHARED_GROUP),
        ("store.db", 0o660, ROOT_GROUP),
        ("store.db", 0o644, ROOT_GROUP),
        ("keystore.db", 0o640, ROOT_GROUP),
    ],
)
def test_anything_more_is_loose(tmp_path, name, mode, group):
    with pytest.raises(Failure, match="loose permissions"):
        modes(made(tmp_path / name, mode, group))
