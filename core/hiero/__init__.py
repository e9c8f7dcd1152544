"""Hierarchical translation (Chiang 2007): a synchronous grammar, and a chart decoder."""
