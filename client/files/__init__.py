"""A user's files: reading them into the store, and saving results safely."""
