import pytest
from hypothesis import given
from hypothesis import strategies as st

from versalist.sandbox.programs import entry_point_in, program_in

ADD = "def add(a, b):\n    return a + b\n"
HEAD = "import math\n\ndef half(n):\n    return n / 2\n\n\ndef middle(n):\n"
PROMPT = f'{HEAD}    """Half of n, rounded down."""\n'


@pytest.mark.parametrize(
    "reply",
    [
        ADD,
        ADD.replace("\n", "\r\n"),
        f"```\n{ADD}```",
        f"Here it is:\n\n```Python3\n{ADD}```\nIt adds.",
        f"Here it is: ```py title='add.py'\n{ADD}```",
        f"~~~python\n{ADD}~~~",
        f"```python\n{ADD}",
        f"```python\n{ADD.rstrip()}```",
        f"{ADD}```\nThat is all.",
        "1. Write this:\n   ```python\n   def add(a, b):\n       return a + b\n   ```",
        f"```bash\npip install add\n```\n```python\n{ADD}```\n```\n3\n```",
        f"```python\n{ADD}```\nUse it so:\n```python\nprint(add(int(input()), 2))\n```",
        f"```python\n{ADD}```\n```python\nclass TestAdd: pass\nunittest.main()\n```",
        f"```python\ndef add(a, b)\n```\nFixed:\n```python\n{ADD}```",
        f"Sure, here is the function:\n\n{ADD}\nThis adds two numbers.\nIt's short.",
    ],
)
def test_the_code_is_found(reply):
    assert program_in(reply, "Write add(a, b).") == ADD


def test_blocks_that_build_on_each_other_are_joined():
    reply = f"```python\nimport math\n```\nthen\n```python\n{ADD}```\nand\n```python\nclass Sum: pass\n```"
    assert program_in(reply, "") == f"import math\n\n{ADD}\nclass Sum: pass\n"


@pytest.mark.parametrize("wrapping", ["{}", "```python\n{}```"])
def test_a_fence_in_a_docstring_is_code(wrapping):
    code = 'def add(a, b):\n    """\n    ```\n    add(1, 2)\n    ```\n    """\n    return a + b\n'
    assert program_in(wrapping.format(code), "") == code


def test_broken_code_is_not_cut_down_to_what_compiles():
    assert program_in(f"{ADD}def broken(:\n", "") == f"{ADD}def broken(:\n"


@pytest.mark.parametrize(
    "prompt", [PROMPT, PROMPT.rstrip(), HEAD, f"{PROMPT}    raise NotImplementedError\n", f"{HEAD}    ...\n"]
)
@pytest.mark.parametrize(
    "reply",
    [
        "    n = half(n)\n    return math.floor(n)\n",
        "n = half(n)\n    return math.floor(n)",
        " n = half(n)\n    return math.floor(n)",
        "n = half(n)\nreturn math.floor(n)",
        "if n:\n        return math.floor(half(n))\n    return 0",
        "if n:\n    return math.floor(half(n))\nreturn 0",
        "  return math.floor(half(n))",
        "return down(half(n))\n\ndef down(n):\n    return int(n)",
        "    def down(n):\n        return int(n)\n    return down(half(n))",
        "The body:\n```python\n    return math.floor(half(n))\n```\n```python\nprint(middle(7))\n```",
        "The body:\n\n    return math.floor(half(n))\n\nIt rounds down.",
        "`return math.floor(half(n))`",
        "```python\ndef middle(n):\n    return math.floor(half(n))\n```",
        "from __future__ import annotations\ndef middle(n: Unknown):\n    return math.floor(half(n))",
        " def middle(n):\n    return math.floor(half(n))",
    ],
)
def test_an_open_function_is_completed_or_replaced(prompt, reply):
    names = {}
    exec(program_in(reply, prompt), names)
    assert names["middle"](7) == 3


@pytest.mark.parametrize(
    ("case_input", "name"),
    [(PROMPT, "middle"), (HEAD, "middle"), (f"{ADD}x = 1", "add"), ("Write def add(a, b).", None), ("x", None)],
)
def test_the_entry_point_is_the_last_top_level_function(case_input, name):
    assert entry_point_in(case_input) == name


PIECES = st.sampled_from(
    ["```", "~~~", "python", "\n", "    ", "def f():", "return 1", "It is.", '"""', "\0", "\\", "`"]
)


@given(st.lists(PIECES).map("".join), st.lists(PIECES).map("".join) | st.just(PROMPT))
def test_any_reply_gives_a_program(reply, case_input):
    assert program_in(reply, case_input).endswith("\n")


@pytest.mark.parametrize("piece", ["`", "```\n", " ", "(", "-", "It is.\n", "def f():\n"])
def test_a_huge_reply_is_handled(piece):
    assert program_in(piece * (300_000 // len(piece)), PROMPT).startswith(PROMPT)
