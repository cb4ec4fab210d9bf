"""A case keeps its identity when rows are inserted, even where its numbered key shifted."""


def numbered(*texts, private=""):
    """As the first release's command line keys a file's rows."""
    return [
        {"key": f"case-{row}", "input": text, "expected": "yes", "private": text in private}
        for row, text in enumerate(texts, 1)
    ]


def steps_paired(comparison):
    return {case["candidate_step"]: case["baseline_step"] for case in comparison["cases"] if case["candidate_step"]}


def test_shifted_numbers_pair_by_what_is_asked_and_repeats_in_order(owner):
    old = owner.report(owner.challenge(numbered("a", "twin", "b", "twin")), ["yes"] * 4)
    new = owner.report(owner.challenge(numbered("new", "a", "twin", "b", "twin")), ["yes"] * 5)
    assert steps_paired(owner.compare(old, new)) == {1: None, 2: 1, 3: 2, 4: 3, 5: 4}


def test_a_key_of_the_authors_own_is_never_set_aside(owner):
    old, new = (
        owner.report(owner.challenge([{"key": key, "input": "a", "expected": "yes"}]), ["yes"])
        for key in ("x", "case-1")
    )
    assert owner.compare(old, new)["verdict"] == owner.compare(new, old)["verdict"] == "incomparable"


def test_a_case_that_turned_private_pairs_with_nothing(runner):
    old = runner.run(runner.challenge(numbered("a", "b", "c", private="c")))
    new = runner.run(runner.challenge(numbered("new", "a", "b", "c", private="bc")))
    comparison = runner.compare(old, new)
    counts = [comparison[f"{name}_count"] for name in ("paired", "baseline_only", "candidate_only")]
    assert (counts, steps_paired(comparison)) == ([2, 1, 2], {1: None, 2: 1})


def test_nor_does_its_earlier_public_self_confirm_a_guess(owner, teammate):
    old = owner.report(owner.challenge(numbered("a", "b")), ["yes"] * 2)
    guess = teammate.report(teammate.challenge(numbered("b"), slug="guess"), ["yes"])
    assert teammate.compare(old, guess)["paired_count"] == 1
    owner.challenge(numbered("a", "b", private="b"))
    assert teammate.compare(old, guess)["paired_count"] == 0


def test_across_challenges_cases_of_variables_pair_by_their_variables(owner):
    def run(slug, *cities):
        cases = [{"vars": {"city": city}, "expected": ["yes", slug]} for city in cities]
        return owner.report(owner.challenge(cases, slug=slug, prompt="Is {{city}} big?"), ["yes"] * len(cases))

    comparison = owner.compare(run("one", "Lima", "Oslo"), run("two", "Suva", "Lima"))
    assert steps_paired(comparison) == {1: None, 2: 1}
