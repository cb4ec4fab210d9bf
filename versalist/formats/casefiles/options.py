from dataclasses import dataclass, field

from versalist.choices import AnswersAre

# As the value of an option, this turns off what would otherwise be guessed.
NONE = "none"
NO_HEADER = 0


@dataclass(slots=True)
class Options:
    """What the user said about a table. The rest is guessed, or asked in a `Question` that names a field here."""

    sheet: str | None = None
    # The header's line, or NO_HEADER.
    header: int | None = None
    # Columns, each by its name, number or letter.
    input: list[str] = field(default_factory=list)
    expected: str | None = None
    choices: str | None = None
    key: str | None = None
    private: str | None = None
    critical: str | None = None
    tags: str | None = None
    prompt: str = ""
    answer_separator: str | None = None
    decimal_mark: str | None = None
    answers_are: AnswersAre | None = None
    scorer: str | None = None
    judge_model: str | None = None
    criteria: str | None = None
