"""The processes that do the work: the hourly pass, tasks by their kind, threads and Celery."""
