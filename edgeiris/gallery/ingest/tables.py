"""What the gallery keeps of its exchanges with the kits."""

from sqlalchemy import BigInteger, Column, Integer, LargeBinary, String, Table

from edgeiris.records.schema import ID, metadata

runs = Table("runs", metadata, Column("run", String, primary_key=True), Column("serial", Integer, nullable=False))
chunks = Table(
    "chunks",
    metadata,
    Column("record", ID, primary_key=True),
    Column("start", Integer, primary_key=True),
    Column("size", Integer, nullable=False),
    Column("content", LargeBinary, nullable=False),  # Sealed.
)
rejects = Table(
    "rejects",
    metadata,
    Column("position", Integer, primary_key=True),
    Column("digest", String, nullable=False, unique=True),
    Column("received", BigInteger, nullable=False),
    Column("sender", String, nullable=False),
    Column("reason", String, nullable=False),
    Column("payload", LargeBinary, nullable=False),
)
contacts = Table(
    "contacts",
    metadata,
    Column("kit", String, primary_key=True),
    Column("heard", BigInteger, nullable=False),
    Column("unsent", Integer, nullable=False),
)
