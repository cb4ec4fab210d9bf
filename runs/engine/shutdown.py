"""The two stages of a worker's shutdown."""

import threading

# Jobs start no more trials.
draining = threading.Event()
# Jobs wait no longer for calls or for the database. They store what they have and hand their runs back.
giving_up = threading.Event()
