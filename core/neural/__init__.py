"""Neural machine translation: `data.prepare`, `planning.plan`, `training.train`, then `engine`."""
