"""Moving a site from its SQLite files into PostgreSQL."""

from pathlib import Path
from typing import NamedTuple

from asconlink_common.disk import locked, sync, write_private
from asconlink_common.errors import BadInput, Failure
from asconlink_deploy.enrolment import editing_keys
from asconlink_gateway.site import Site
from asconlink_gateway.storage import Files, needing_postgres


class Moved(NamedTuple):
    nodes: int
    readings: int
    leftovers: list[Path]


def move(site: Site, address: str) -> Moved:
    with needing_postgres():
        from asconlink_gateway.postgres.storage import Postgres
    if site.postgres_address():
        raise BadInput(f"{site.folder} is in PostgreSQL already", "to change servers, take a backup and move that")
    with locked(site.folder, refusal=Failure(f"a gateway is running on {site.folder}", "stop it first")):
        with editing_keys(site):
            Files(site).check()  # a broken table can lack rows, and give no error
            nodes, readings = Postgres(address).take_over(site)
            write_private(site.settings_file, site.settings_text(postgres=address))
        # Under their old names, they would pass for the site's data.
        files = sorted(path for part in (site.keystore_file, site.store_file) for path in _with_logs(part))
        leftovers = [path.rename(path.with_name(f"moved-{path.name}")) for path in files]
        sync(site.folder)
    return Moved(nodes, readings, leftovers)


def _with_logs(database: Path) -> list[Path]:
    return list(database.parent.glob(f"{database.name}*"))
