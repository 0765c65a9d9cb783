"""The tables of the records themselves. Each daemon adds its own to `metadata`, and any change needs a migration."""

from sqlalchemy import Column, Index, Integer, LargeBinary, MetaData, String, Table

REVISION = "2"
metadata = MetaData()
ID = String(24)

settings = Table(
    "settings", metadata, Column("name", String, primary_key=True), Column("value", String, nullable=False)
)
records = Table(
    "records",
    metadata,
    Column("position", Integer, primary_key=True),
    Column("id", ID, nullable=False, unique=True),
    Column("author", String, nullable=False),
    Column("sequence", Integer, nullable=False),
    Column("parent", ID),
    Column("kind", String, nullable=False),
    Column("about", ID, index=True),
    Column("quarantine", String, index=True),  # Why the record is held back, if it is.
    Column("signed", LargeBinary, nullable=False),
    Column("content", LargeBinary),  # Sealed.
    Index("ix_records_chain", "author", "sequence"),
)
attachments = Table(
    "attachments",
    metadata,
    Column("record", ID, primary_key=True),
    Column("content", LargeBinary, nullable=False),  # Sealed.
)
erased = Table("erased", metadata, Column("record", ID, primary_key=True))
# Records that await slow work: compression on a kit, matching at the gallery.
backlog = Table(
    "backlog",
    metadata,
    Column("position", Integer, primary_key=True),
    Column("record", ID, nullable=False, index=True),
    Column("rank", Integer, nullable=False),  # Lower goes first.
    Index("ix_backlog_order", "rank", "position"),
)
