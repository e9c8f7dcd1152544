"""Alembic revisions. `mtfarm.db.database` applies them when it connects."""
