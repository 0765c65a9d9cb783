"""The derived tables. They only make the records quick to look up, and `rebuilding` can write them all again."""

from sqlalchemy import Boolean, Column, Float, Index, Integer, String, Table

from edgeiris.records.schema import ID, metadata

# What kits are told, in the order that they are told it.
feed = Table(
    "feed",
    metadata,
    Column("serial", Integer, primary_key=True),
    Column("record", ID, nullable=False, unique=True),
    sqlite_autoincrement=True,
)
# Which records name each number. A key is a number in the form that `key_of` gives.
mentions = Table(
    "mentions", metadata, Column("key", String, primary_key=True), Column("record", ID, primary_key=True, index=True)
)
numbers = Table(
    "numbers",
    metadata,
    Column("key", String, primary_key=True),
    Column("origin", String, primary_key=True),
    Column("likeness", String, nullable=False, index=True),
    Column("body", String, nullable=False),  # What its case goes by. The rest is about the case too.
    Column("listed", Boolean, nullable=False),  # This is that number, and the case has visits.
    Column("live", Boolean, nullable=False),  # Not all of them are void.
    Column("on_file", String, nullable=False),
    Column("captures", Integer, nullable=False),
    Column("searchable", Integer, nullable=False),
    Column("unplaced", Integer, nullable=False),
    Index("ix_numbers_list", "origin", "listed", "body", "live"),
)
# A capture gets a new row whenever it changes, so an index catches up by reading on from its last serial.
eyes = Table(
    "eyes",
    metadata,
    Column("serial", Integer, primary_key=True),
    Column("capture", ID, nullable=False, unique=True),
    Column("origin", String, nullable=False),
    Column("key", String, nullable=False, index=True),
    Column("mark", String, nullable=False),
    Column("source", ID),  # The record that holds its template. Null if it is not to be found by searches.
    Column("hours", Float),
    Column("unsearched", Boolean, nullable=False, index=True),
    sqlite_autoincrement=True,
)
# The open ones.
findings = Table(
    "findings",
    metadata,
    Column("key", String, primary_key=True),
    Column("code", String, primary_key=True),
    Column("urgency", Integer, nullable=False),
    Column("distance", Float, nullable=False),
    Column("task", String, nullable=False),  # As JSON.
    Index("ix_findings_queue", "urgency", "distance", "key", "code"),
)
# The closest captures under other numbers, however far. No finding rests on these.
candidates = Table(
    "candidates",
    metadata,
    Column("probe", ID, primary_key=True),
    Column("candidate", ID, primary_key=True, index=True),
    Column("verdict", String, nullable=False),
    Column("near_miss", Boolean, nullable=False),  # An image or the other eye might make it `consistent`.
    Column("distance", Float, nullable=False),
    Column("comparisons", Integer, nullable=False),
)
imported = Table(
    "imported",
    metadata,
    Column("fingerprint", String, primary_key=True),
    Column("record", ID, nullable=False, index=True),
)
DERIVED = (feed, mentions, numbers, eyes, findings, candidates, imported)
