"""The tables of a report, and profiles that have them."""
import csv
import io
import json

from conftest import CHECKOUT

RELEASED = CHECKOUT / "tests" / "released" / "1.0" / "profiles"


def table_json(takt, profile, name, *flags):
    return json.loads(takt("report", profile, "--table", name, "--format", "json", *flags).stdout)


def table_csv(takt, profile, name, *flags):
    text = takt("report", profile, "--table", name, "--format", "csv", *flags).stdout
    return list(csv.DictReader(io.StringIO(text)))


def names_of(takt, profile):
    return [row["name"] for row in table_json(takt, profile, "list")["rows"]]


def every_table(takt):
    """For each table that a released profile has, such a profile."""
    return {name: profile for profile in sorted(RELEASED.glob("*.takt"))
            for name in names_of(takt, profile)}
