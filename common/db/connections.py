from django.db import connection


def return_connection() -> None:
    """A worker has more threads than pooled connections, so none keeps one while it waits for a model."""
    if connection.vendor == "postgresql" and not connection.in_atomic_block:
        connection.close()
