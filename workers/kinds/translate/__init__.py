"""Jobs that translate a text or documents, shard by shard."""
