"""`mtfarm serve`: loaded systems behind the protocols that translators' tools speak."""
