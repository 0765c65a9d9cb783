"""The first schema."""

import sqlalchemy as sa
from alembic import op

revision = "1"
down_revision = None


def upgrade() -> None:
    """Create every table."""
    op.create_table(
        "attachments",
        sa.Column("record", sa.String(length=24), nullable=False),
        sa.Column("content", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("record"),
    )
    op.create_table(
        "audit",
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("time", sa.BigInteger(), nullable=False),
        sa.Column("user", sa.String(), nullable=False),
        sa.Column("action", sa.String(), nullable=False),
        sa.Column("subject", sa.String(), nullable=False),
        sa.PrimaryKeyConstraint("position"),
    )
    op.create_table(
        "backlog",
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("record", sa.String(length=24), nullable=False),
        sa.Column("rank", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("position"),
    )
    op.create_index("ix_backlog_order", "backlog", ["rank", "position"], unique=False)
    op.create_index(op.f("ix_backlog_record"), "backlog", ["record"], unique=False)
    op.create_table(
        "chunks",
        sa.Column("record", sa.String(length=24), nullable=False),
        sa.Column("start", sa.Integer(), nullable=False),
        sa.Column("size", sa.Integer(), nullable=False),
        sa.Column("content", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("record", "start"),
    )
    op.create_table(
        "contacts",
        sa.Column("kit", sa.String(), nullable=False),
        sa.Column("heard", sa.BigInteger(), nullable=False),
        sa.Column("unsent", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("kit"),
    )
    op.create_table(
        "entries",
        sa.Column("serial", sa.Integer(), nullable=False),
        sa.Column("record", sa.String(length=24), nullable=False),
        sa.Column("author", sa.String(), nullable=False),
        sa.Column("kind", sa.String(), nullable=False),
        sa.Column("origin", sa.String(), nullable=True),
        sa.Column("body", sa.String(), nullable=True),
        sa.Column("other", sa.String(), nullable=True),
        sa.Column("other_origin", sa.String(), nullable=True),
        sa.Column("searched", sa.Boolean(), nullable=False),
        sa.Column("shared", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("serial"),
        sa.UniqueConstraint("record"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_entries_case", "entries", ["body", "origin"], unique=False)
    op.create_index("ix_entries_collection", "entries", ["kind", "origin", "body"], unique=False)
    op.create_index("ix_entries_feed", "entries", ["shared", "serial"], unique=False)
    op.create_index("ix_entries_kind", "entries", ["kind", "serial"], unique=False)
    op.create_index(op.f("ix_entries_other"), "entries", ["other"], unique=False)
    op.create_table(
        "erased", sa.Column("record", sa.String(length=24), nullable=False), sa.PrimaryKeyConstraint("record")
    )
    op.create_table(
        "imported",
        sa.Column("fingerprint", sa.String(), nullable=False),
        sa.Column("record", sa.String(length=24), nullable=False),
        sa.PrimaryKeyConstraint("fingerprint"),
    )
    op.create_index(op.f("ix_imported_record"), "imported", ["record"], unique=False)
    op.create_table(
        "matches",
        sa.Column("probe", sa.String(length=24), nullable=False),
        sa.Column("candidate", sa.String(length=24), nullable=False),
        sa.Column("verdict", sa.String(), nullable=False),
        sa.Column("distance", sa.Float(), nullable=False),
        sa.Column("comparisons", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("probe", "candidate"),
    )
    op.create_index(op.f("ix_matches_candidate"), "matches", ["candidate"], unique=False)
    op.create_index("ix_matches_verdict", "matches", ["verdict", "distance"], unique=False)
    op.create_table(
        "outbox",
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("record", sa.String(length=24), nullable=False),
        sa.Column("part", sa.String(), nullable=False),
        sa.Column("priority", sa.Integer(), nullable=False),
        sa.Column("started", sa.Boolean(), nullable=False),
        sa.Column("run", sa.String(), nullable=True),
        sa.Column("serial", sa.Integer(), nullable=True),
        sa.PrimaryKeyConstraint("position"),
    )
    op.create_index("ix_outbox_part", "outbox", ["record", "part"], unique=True)
    op.create_index("ix_outbox_waiting", "outbox", ["run", "priority", "position"], unique=False)
    op.create_table(
        "records",
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("id", sa.String(length=24), nullable=False),
        sa.Column("author", sa.String(), nullable=False),
        sa.Column("sequence", sa.Integer(), nullable=False),
        sa.Column("parent", sa.String(length=24), nullable=True),
        sa.Column("kind", sa.String(), nullable=False),
        sa.Column("about", sa.String(length=24), nullable=True),
        sa.Column("quarantine", sa.String(), nullable=True),
        sa.Column("signed", sa.LargeBinary(), nullable=False),
        sa.Column("content", sa.LargeBinary(), nullable=True),
        sa.PrimaryKeyConstraint("position"),
        sa.UniqueConstraint("id"),
    )
    op.create_index(op.f("ix_records_about"), "records", ["about"], unique=False)
    op.create_index("ix_records_chain", "records", ["author", "sequence"], unique=False)
    op.create_index(op.f("ix_records_quarantine"), "records", ["quarantine"], unique=False)
    op.create_table(
        "rejects",
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("digest", sa.String(), nullable=False),
        sa.Column("received", sa.BigInteger(), nullable=False),
        sa.Column("sender", sa.String(), nullable=False),
        sa.Column("reason", sa.String(), nullable=False),
        sa.Column("payload", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("position"),
        sa.UniqueConstraint("digest"),
    )
    op.create_table(
        "runs",
        sa.Column("run", sa.String(), nullable=False),
        sa.Column("serial", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("run"),
    )
    op.create_table(
        "settings",
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("value", sa.String(), nullable=False),
        sa.PrimaryKeyConstraint("name"),
    )
    op.create_table(
        "shares",
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("record", sa.String(length=24), nullable=False),
        sa.Column("about", sa.String(length=24), nullable=True),
        sa.Column("content", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("position"),
        sa.UniqueConstraint("record"),
    )
    op.create_index(op.f("ix_shares_about"), "shares", ["about"], unique=False)
    op.create_table(
        "voided",
        sa.Column("record", sa.String(length=24), nullable=False),
        sa.Column("author", sa.String(), nullable=False),
        sa.PrimaryKeyConstraint("record", "author"),
    )
