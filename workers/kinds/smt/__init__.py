"""Jobs that train phrase-based and hierarchical systems."""
