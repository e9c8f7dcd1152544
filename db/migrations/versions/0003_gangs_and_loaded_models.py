"""Jobs on several workers, the model that a job loads, and results that outlive their inputs."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("jobs", sa.Column("nodes", sa.Integer(), nullable=False, server_default="1"))
    op.add_column("jobs", sa.Column("loads", sa.Text()))
    never = sa.false()
    op.add_column(
        "jobs", sa.Column("self_contained", sa.Boolean(), nullable=False, server_default=never)
    )
    op.execute("UPDATE jobs SET self_contained = true WHERE kind IN ('train_nmt', 'fit_nmt')")
    op.add_column("workers", sa.Column("network", sa.Text()))
    several = sa.text("nodes > 1")
    op.create_index(
        "ix_jobs_gangs", "jobs", ["status", "queue"], postgresql_where=several, sqlite_where=several
    )
    op.create_table(
        "gang_members",
        sa.Column("job_id", sa.Text(), nullable=False),
        sa.Column("worker", sa.Text(), nullable=False),
        sa.Column("network", sa.Text(), nullable=False),
        sa.Column("lease_until", sa.Double()),
        sa.Column("attempt", sa.Integer()),
        sa.Column("node", sa.Integer()),
        sa.Column("rendezvous", sa.Text()),
        sa.Column("leaving", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("job_id", "worker", name=op.f("pk_gang_members")),
    )
