"""The decision policy: a pure function of frozen rules and recorded trials. `steps.decide` is the way in."""
