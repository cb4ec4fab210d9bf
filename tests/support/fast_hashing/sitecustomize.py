"""Python loads this in the servers that tests start. Real password hashing costs them 0.6 s for each account."""

import hashlib

_pbkdf2_hmac = hashlib.pbkdf2_hmac
hashlib.pbkdf2_hmac = lambda name, password, salt, _iterations, *rest: _pbkdf2_hmac(name, password, salt, 1, *rest)
