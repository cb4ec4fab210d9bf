"""Code that runs inside the sandbox. It is sent as bytecode. Keep imports few: each one slows every start."""
