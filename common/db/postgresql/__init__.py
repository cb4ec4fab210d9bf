"""The database backend that `DATABASE_URL` selects for PostgreSQL."""

# Left alone, the pool waits as long for a server that is down as for a busy one, and backs off for minutes.
POOL = {"min_size": 1, "max_size": 10, "timeout": 0.5, "reconnect_timeout": 1}
