"""Locations as GPX 1.1 and as GeoJSON. Both stream, and return how many there were."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby
from operator import itemgetter
from typing import Any, TextIO
from xml.sax.saxutils import escape, quoteattr

from asconlink_common.extras import to_json
from asconlink_common.readings import FIELDS
from asconlink_common.times import parse_instant
from asconlink_gateway.store.damage import Damage

# A longer silence is not drawn as a straight line.
_NEW_SEGMENT_MS = 600_000
# GPX 1.1 has elements only for a point's coordinates and height. Its other values go into an extension.
_EXTENSION_FIELDS = [name for name in FIELDS["location"] if name not in ("lat", "lon", "altitude_m")]
# The names under which apps write them. The rest keep their own.
_USUAL_TAGS = {
    "speed_m_s": ("speed", "m/s"),
    "course_deg": ("course", "deg"),
    "accuracy_m": ("accuracy", "m"),
    "battery_pct": ("battery", "%"),
}
_NOT_IN_A_TAG = re.compile(r"^[^A-Za-z_]|[^A-Za-z0-9_.-]")
_NAMESPACES = 'xmlns="http://www.topografix.com/GPX/1/1" xmlns:asconlink="urn:asconlink:gpx:1"'


def is_on_earth(location: Mapping[str, Any], damage: Damage) -> bool:
    """A store may hold positions that are not, which its gateway did not check. No map should get those."""
    limits = FIELDS["location"]
    if all(limits[name].low <= location[name] <= limits[name].high for name in ("lat", "lon")):
        return True
    damage.warn(f"the location {location['id']} of {location['node']} is impossible, and is left off maps and tracks")
    return False


def write_gpx(locations: Iterable[Mapping[str, Any]], _columns: Sequence[str], out: TextIO) -> int:
    """One track for each node and source, so they must come in that order."""
    out.write('<?xml version="1.0" encoding="UTF-8"?>\n')
    out.write(f'<gpx version="1.1" creator="asconlink" {_NAMESPACES}>\n')
    count = 0
    for (node, source), points in groupby(locations, itemgetter("node", "source")):
        out.write(f"<trk><name>{node}</name><src>{escape(source)}</src><trkseg>\n")
        before = None
        for point in points:
            time = point["time"] and parse_instant(point["time"])
            if time is not None and before is not None and time - before > _NEW_SEGMENT_MS:
                out.write("</trkseg><trkseg>\n")
            out.write(_track_point(point))
            before, count = time, count + 1
        out.write("</trkseg></trk>\n")
    out.write("</gpx>\n")
    return count


def _track_point(point: Mapping[str, Any]) -> str:
    """GPX knows no exponents, and no longitude of 180."""
    height = f"<ele>{point['altitude_m']:.2f}</ele>" if "altitude_m" in point else ""
    time = f"<time>{point['time']}</time>" if point["time"] else ""
    lon = -180 if point["lon"] == 180 else point["lon"]
    return f'<trkpt lat="{point["lat"]:.7f}" lon="{lon:.7f}">{height}{time}{_extensions(point)}</trkpt>\n'


def _extensions(point: Mapping[str, Any]) -> str:
    parts, units = [], point.get("units", {})
    for field in _EXTENSION_FIELDS:
        if field in point:
            name, unit = _USUAL_TAGS.get(field, (field, None))
            parts.append(_extension(name, unit, point[field]))
    parts += [_extension(name, units.get(name), value) for name, value in point.get("extra", {}).items()]
    return f"<extensions>{''.join(parts)}</extensions>" if parts else ""


def _extension(name: str, unit: str | None, value: float) -> str:
    tag = _NOT_IN_A_TAG.sub("_", name)
    attributes = ("" if tag == name else f" name={quoteattr(name)}") + (f" unit={quoteattr(unit)}" if unit else "")
    return f"<asconlink:{tag}{attributes}>{value!r}</asconlink:{tag}>"


def write_geojson(locations: Iterable[Mapping[str, Any]], _columns: Sequence[str], out: TextIO) -> int:
    """The altitude stays a property: a third coordinate would mean height above the ellipsoid."""
    out.write('{"type": "FeatureCollection", "features": [')
    count = 0
    for count, location in enumerate(locations, 1):
        properties = dict(location)
        point = {"type": "Point", "coordinates": [properties.pop("lon"), properties.pop("lat")]}
        feature = f'{{"type": "Feature", "geometry": {json.dumps(point)}, "properties": {to_json(properties)}}}'
        out.write(("\n" if count == 1 else ",\n") + feature)
    out.write("\n]}\n")
    return count
