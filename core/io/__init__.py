"""Plumbing: durable files, checks of arguments and formats, and the host of a computation."""
