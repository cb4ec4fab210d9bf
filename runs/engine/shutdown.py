"""The two stages of a worker's shutdown."""

import threading

# Jobs start no more trials, and no judge or program for an answer that can be held.
draining = threading.Event()
# Jobs wait no longer for calls or for the database. They store their results and release their leases.
giving_up = threading.Event()
