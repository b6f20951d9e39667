"""The life of a task, and of the worker that holds it."""
