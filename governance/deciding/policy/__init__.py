"""The decision policy: a pure function of frozen rules and recorded trials. `steps.decide` is the way in."""

from governance.deciding.policy.v1 import CRITICAL, CRITICAL_LIMIT, EVIDENCE, LIMITS, POLICY, Evidence, apply_policy

__all__ = ["CRITICAL", "CRITICAL_LIMIT", "EVIDENCE", "LIMITS", "POLICY", "Evidence", "apply_policy"]
