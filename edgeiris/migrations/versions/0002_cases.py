"""The gallery's derived tables follow the case model. They start empty, and are filled from the records."""

import sqlalchemy as sa
from alembic import op

revision = "2"
down_revision = "1"


def upgrade() -> None:
    """The feed keeps its serials, since kits hold cursors into it."""
    record = sa.String(24)
    op.create_table(
        "feed",
        sa.Column("serial", sa.Integer, primary_key=True),
        sa.Column("record", record, nullable=False, unique=True),
        sqlite_autoincrement=True,
    )
    op.execute("INSERT INTO feed (serial, record) SELECT serial, record FROM entries WHERE shared")
    if op.get_bind().dialect.name == "postgresql":
        op.execute("SELECT setval(pg_get_serial_sequence('feed', 'serial'), max(serial)) FROM feed")
    op.execute("INSERT INTO settings (name, value) SELECT 'rebuild', 'due' WHERE EXISTS (SELECT 1 FROM entries)")
    # A kit reads the feed again from its start: the model needs records that format 1 did not pass on.
    op.execute("DELETE FROM settings WHERE name = 'cursor'")
    for table in ("entries", "voided", "matches"):
        op.drop_table(table)

    op.create_table(
        "mentions",
        sa.Column("key", sa.String, primary_key=True),
        sa.Column("record", record, primary_key=True, index=True),
    )
    op.create_table(
        "numbers",
        sa.Column("key", sa.String, primary_key=True),
        sa.Column("origin", sa.String, primary_key=True),
        sa.Column("likeness", sa.String, nullable=False, index=True),
        sa.Column("body", sa.String, nullable=False),
        sa.Column("listed", sa.Boolean, nullable=False),
        sa.Column("live", sa.Boolean, nullable=False),
        sa.Column("on_file", sa.String, nullable=False),
        sa.Column("captures", sa.Integer, nullable=False),
        sa.Column("searchable", sa.Integer, nullable=False),
        sa.Column("unplaced", sa.Integer, nullable=False),
        sa.Index("ix_numbers_list", "origin", "listed", "body", "live"),
    )
    op.create_table(
        "eyes",
        sa.Column("serial", sa.Integer, primary_key=True),
        sa.Column("capture", record, nullable=False, unique=True),
        sa.Column("origin", sa.String, nullable=False),
        sa.Column("key", sa.String, nullable=False, index=True),
        sa.Column("mark", sa.String, nullable=False),
        sa.Column("source", record),
        sa.Column("hours", sa.Float),
        sa.Column("unsearched", sa.Boolean, nullable=False, index=True),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "findings",
        sa.Column("key", sa.String, primary_key=True),
        sa.Column("code", sa.String, primary_key=True),
        sa.Column("urgency", sa.Integer, nullable=False),
        sa.Column("distance", sa.Float, nullable=False),
        sa.Column("task", sa.String, nullable=False),
        sa.Index("ix_findings_queue", "urgency", "distance", "key", "code"),
    )
    op.create_table(
        "candidates",
        sa.Column("probe", record, primary_key=True),
        sa.Column("candidate", record, primary_key=True, index=True),
        sa.Column("verdict", sa.String, nullable=False),
        sa.Column("near_miss", sa.Boolean, nullable=False),
        sa.Column("distance", sa.Float, nullable=False),
        sa.Column("comparisons", sa.Integer, nullable=False),
    )
