"""Neural machine translation in PyTorch."""
