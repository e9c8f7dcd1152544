"""The processes that run jobs: workers, slots, runners, the local pool, Celery and Flower."""
