slug: small-functions
title: Small functions
brief: |
  Write one Python function for each task. Its tests run in the sandbox, with a deadline of 1 second.

  `example-agent` is not a language model: it copies the drafts that the skill gives for a function, one after the other.
  Some drafts are wrong on purpose, to show a flaky case, a failed test, a crash and an endless loop.
dimensions:
  - id: tests
    label: Tests pass
    scorer: {kind: python_tests}
cases:
  - key: initials
    input: Write `initials(name)`, which gives the capitalised first letter of each word.
    expected: |
      assert initials("ada king") == "AK"
      assert initials("") == ""
  - key: median
    input: Write `median(numbers)` for a list that is not empty.
    expected: |
      assert median([3, 1, 2]) == 2
      assert median([4, 1, 3, 2]) == 2.5
  - key: is-leap
    input: Write `is_leap(year)` for the Gregorian calendar.
    expected: |
      assert is_leap(2028)
      assert not is_leap(2100)
  - key: mean
    input: Write `mean(numbers)`, which gives None for an empty list.
    expected: |
      assert mean([1, 2]) == 1.5
      assert mean([]) is None
  - key: digit-sum
    input: Write `digit_sum(number)` for any whole number, ignoring its sign.
    expected: |
      assert digit_sum(409) == 13
      assert digit_sum(-12) == 3
  - key: clamp
    private: true
    input: Write `clamp(number, low, high)`.
    expected: |
      assert [clamp(n, 0, 5) for n in (-1, 3, 9)] == [0, 3, 5]
