"""A system as one folder: writing it, and checking it when it is read."""
