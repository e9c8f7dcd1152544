"""What surrounds every engine: the pipeline, n-best lists, memory, glossary, tags and review."""
