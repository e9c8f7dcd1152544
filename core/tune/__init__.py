"""Tuning the weights of a log-linear model on n-best lists."""
