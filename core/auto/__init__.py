"""The plan and the choice of `train`."""
