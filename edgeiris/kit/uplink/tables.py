"""What a kit owes, and the facts that it has been told."""

from sqlalchemy import Boolean, Column, Index, Integer, LargeBinary, String, Table

from edgeiris.records.schema import ID, metadata

outbox = Table(
    "outbox",
    metadata,
    Column("position", Integer, primary_key=True),
    Column("record", ID, nullable=False),
    Column("part", String, nullable=False),
    Column("priority", Integer, nullable=False),
    Column("started", Boolean, nullable=False),  # Some chunks may have arrived.
    Column("run", String),  # With the serial, where the gallery's receipt stands in its history. Null until then.
    Column("serial", Integer),
    Index("ix_outbox_part", "record", "part", unique=True),
    Index("ix_outbox_waiting", "run", "priority", "position"),
)
shares = Table(
    "shares",
    metadata,
    Column("position", Integer, primary_key=True),
    Column("record", ID, nullable=False, unique=True),
    Column("about", ID, index=True),
    Column("content", LargeBinary, nullable=False),  # Sealed.
)
