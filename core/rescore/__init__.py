"""Reranking n-best lists: `scoring` gives new features, and `reranking` weighs them."""
