"""How much the web process takes on at once."""

WORKING_REQUESTS = 8
# Requests that are waiting for their clients. Past this, the client that has been silent for longest is dropped.
WAITING_CLIENTS = 200
# Started on demand. More than the two above together, so that a new request always finds one.
THREADS = 256
