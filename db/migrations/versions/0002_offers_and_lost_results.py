"""What jobs need and workers offer, lost results, time left, and the farm's identity."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    column: sa.Column[Any]
    for column in (
        sa.Column("code", sa.Text(), nullable=False, server_default=""),
        sa.Column("edition", sa.Integer(), nullable=False, server_default="1"),
        sa.Column("devices", sa.Integer(), nullable=False, server_default="1"),
        sa.Column("memory", sa.Integer(), nullable=False, server_default="0"),
        sa.Column("seconds_left", sa.Double()),
        sa.Column("lost", sa.Boolean(), nullable=False, server_default=sa.false()),
    ):
        op.add_column("jobs", column)
    op.execute("UPDATE jobs SET code = kind || ' ' || version")
    op.execute("DELETE FROM workers")
    for column in (
        sa.Column("offer", sa.JSON()),
        sa.Column("tools", sa.JSON()),
        sa.Column("draining", sa.Boolean(), nullable=False, server_default=sa.false()),
        sa.Column("trouble", sa.Text()),
    ):
        op.add_column("workers", column)
    runs = sa.text("status = 'running'")
    op.create_index("ix_jobs_worker", "jobs", ["worker"], postgresql_where=runs, sqlite_where=runs)
    op.create_index(op.f("ix_workers_machine"), "workers", ["machine"])
    op.create_table(
        "farm",
        sa.Column("id", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_farm")),
    )
