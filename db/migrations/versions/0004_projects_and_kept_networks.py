"""Projects, who asked and from which files, machine time, and what running a job again gives."""

import sqlalchemy as sa
from alembic import op

from mtfarm.db.store import digest_of

revision = "0004"
down_revision = "0003"

_FITS = "'fit_nmt', 'fit_neural_lm', 'fit_joint'"
_NETWORKS = f"{_FITS}, 'train_nmt', 'time_nmt', 'train_neural_lm', 'train_joint'"
_STAGES = "'train', 'train_members', 'rescore_members', 'combine_members', 'compare_members'"


def upgrade() -> None:
    project = sa.Column("project", sa.Text(), nullable=False, server_default="shared")
    op.add_column("requests", project)
    op.add_column("requests", sa.Column("owner", sa.Text()))
    op.add_column("requests", sa.Column("files", sa.JSON(none_as_null=True)))
    op.add_column("requests", sa.Column("recipe", sa.JSON(none_as_null=True)))
    op.add_column("jobs", sa.Column("rerun", sa.Text(), nullable=False, server_default="repeats"))
    op.add_column("jobs", sa.Column("seconds", sa.Double(), nullable=False, server_default="0"))
    op.execute(
        "UPDATE jobs SET rerun = 'varies' WHERE queue = 'gpu' OR kind IN ('run_tool', 'tool_shard')"
    )
    op.execute(f"UPDATE jobs SET rerun = 'retrains' WHERE kind IN ({_FITS})")
    kinds = f"{_NETWORKS}, {_STAGES}, 'choose'"
    op.execute(f"UPDATE jobs SET self_contained = true WHERE kind IN ({kinds})")
    op.execute(
        "UPDATE jobs SET seconds = finished_at - started_at "
        "WHERE status = 'done' AND follower_id IS NULL AND finished_at > started_at"
    )
    _restore_stale_networks()


def _restore_stale_networks() -> None:
    """A network that went stale with its data is still whole, and reading it would retrain it."""
    stale = f"status = 'stale' AND result IS NOT NULL AND kind IN ({_NETWORKS})"
    query = sa.text(f"SELECT id, result FROM jobs WHERE {stale}").columns(result=sa.JSON)
    update = sa.text("UPDATE jobs SET status = 'done', digest = :digest WHERE id = :id")
    for job in op.get_bind().execute(query).all():
        op.get_bind().execute(update, {"id": job.id, "digest": digest_of(job.result)})
