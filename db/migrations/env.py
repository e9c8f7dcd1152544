"""Alembic's entry point: migrates inside the transaction that `Database` holds."""

from alembic import context

context.configure(connection=context.config.attributes["connection"], render_as_batch=True)
context.run_migrations()
