"""`evaluate`: scores a Python function, on the server or with none."""
