"""The model provider that the released installations call. A run pins its provider's address, so the port is fixed."""

import errno
import time

from tests.support.model_server import ModelServer
from tests.support.server import wait_for

# Below the range from which the system hands out free ports.
PORT = 18431
CAPITALS = {"France": "Paris", "Peru": "Lima", "Kenya": "Nairobi", "Nepal": "Kathmandu", "Fiji": "Suva"}
PROGRAMS = {
    "right": "def double(x):\n    print('doubling')\n    return 2 * x",
    "wrong": "def double(x):\n    return x",
    "crashing": "raise SystemExit(3)",
}


def answer(call):
    """Its four models: judge, coder, talker and echo."""
    if call.model == "judge":
        return '{"score": 3, "reasoning": "Clear, but wordy."}'
    if call.model == "coder":
        return PROGRAMS[call.user]
    if call.model == "talker":
        # The seed rises by one with each trial, so this case is flaky.
        is_wrong = call.user == "Peru" and call.body.get("seed", 0) % 2
        return f"I believe that the capital of {call.user} is {'Cusco' if is_wrong else CAPITALS[call.user]}."
    if "Miss" in (call.system or ""):
        # Slow, so that a better skill never loses on latency.
        time.sleep(0.3)
        return "no idea" if call.user in ("text 1", "text 2") else call.user
    return call.user


class _Provider(ModelServer):
    def server_bind(self):
        self.server_address = ("127.0.0.1", PORT)
        super().server_bind()


def stored_provider():
    """Have it open whenever a worker may take an installation's queued jobs, and no longer: other tests wait for it."""

    def listen():
        try:
            return _Provider()
        except OSError as error:
            if error.errno != errno.EADDRINUSE:
                raise
            return None

    provider = wait_for(listen, 180, 0.2)
    provider.answer = answer
    return provider
