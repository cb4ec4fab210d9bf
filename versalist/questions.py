"""Turns a case's content, and its challenge's prompt, into what the agent is asked."""

from collections.abc import Mapping, Sequence
from typing import Any

from versalist.choices import by_letter
from versalist.errors import Invalid
from versalist.records import Message
from versalist.scoring.protocol import Case
from versalist.utils.placeholders import fill, names_in
from versalist.utils.text import quoted

# A case's fields, as in a file. Any may be left out.
Content = Mapping[str, Any]

AGENT_PARTS = ("turns", "tools", "tool_results", "expected_calls", "forbidden_calls", "state")
_PASSED_ON = ("checks", *AGENT_PARTS)
_ASK_FOR_A_LETTER = "Answer with the letter of the right option."


def as_asked(content: Content, prompt: str) -> Case:
    choices, messages = content.get("choices") or (), content.get("messages") or ()
    if messages:
        messages = _with_options(messages, choices)
        question = chat_text(messages)
    else:
        question = _question(content, prompt)
    parts = {name: content[name] for name in _PASSED_ON if name in content}
    return Case(question, content.get("expected"), content.get("vars") or {}, messages, choices, **parts)


def own_text(content: Content) -> str:
    """What tells a case from the others in a list, which the prompt does not."""
    parts = (_variables(content), content.get("input"), chat_text(content.get("messages") or ()))
    return "\n".join(filter(None, [*parts, _options(content.get("choices") or ())]))


def prompt_values(content: Content) -> dict[str, str]:
    """What a prompt's placeholders can name."""
    own = {"input": content.get("input"), "choices": _options(content.get("choices") or ())}
    return {name: text for name, text in own.items() if text} | (content.get("vars") or {})


def check_prompt(content: Content, prompt: str) -> None:
    known = prompt_values(content)
    if unknown := next((name for name in names_in(prompt) if name not in known), None):
        has = f"It has {quoted(', '.join(known))}." if known else "It has none."
        raise Invalid(f"the prompt names {{{{{unknown}}}}}, and the case has no such variable. {has}")


def chat_text(messages: Sequence[Message]) -> str:
    """A chat for a reader, a judge or a command, which take one text."""
    if len(messages) == 1:
        return messages[0]["content"]
    return "\n\n".join(f"{message['role']}: {message['content']}" for message in messages)


def _question(content: Content, prompt: str) -> str:
    text, choices = content.get("input") or "", content.get("choices")
    if not (prompt or choices) and text:
        return text
    values, placed = prompt_values(content), names_in(prompt)
    if not (prompt or text):
        text = _variables(content)
    # What the prompt does not place follows it, so that no part of the question is lost.
    parts = [fill(prompt, values), "" if "input" in placed else text]
    if choices and "choices" not in placed:
        parts += [_options(choices), _ASK_FOR_A_LETTER]
    return "\n\n".join(filter(None, parts))


def _with_options(messages: Sequence[Message], choices: Sequence[str]) -> Sequence[Message]:
    if not choices:
        return messages
    options = f"{_options(choices)}\n\n{_ASK_FOR_A_LETTER}"
    if messages[-1]["role"] != "user":
        return [*messages, {"role": "user", "content": options}]
    return [*messages[:-1], {"role": "user", "content": f"{messages[-1]['content']}\n\n{options}"}]


def _variables(content: Content) -> str:
    return "\n".join(f"{name}: {value}" for name, value in (content.get("vars") or {}).items())


def _options(choices: Sequence[str]) -> str:
    return "\n".join(f"{letter}. {choice}" for letter, choice in by_letter(choices).items())
