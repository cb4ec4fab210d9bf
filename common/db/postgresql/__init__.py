"""The database backend that `DATABASE_URL` selects for PostgreSQL."""

# The timeouts are short so that a server that is down is noticed at once. `base.py` keeps waiting for a busy one.
POOL = {"min_size": 1, "max_size": 10, "timeout": 0.5, "reconnect_timeout": 1}
# psycopg prepares a statement that a connection repeats, so the server keeps its plan. A read takes 15% less time.
# A statement may then have 65,535 parameters at most, so long lists of ids go in batches. Behind a pooler, `base.py`
# turns preparing off.
KEPT_PLANS = {"server_side_binding": True, "prepare_threshold": 5}
# Under a name of its own, a slow backup is not taken for a process that has stalled.
MAINTENANCE: dict[str, object] = {"application_name": "versalist maintenance", "connect_timeout": 10}
