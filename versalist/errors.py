from typing import NamedTuple


class Complaint(NamedTuple):
    """What is wrong with one value of the input."""

    path: tuple[str | int, ...]
    reason: str


class Refusal(Exception):
    """A request that is turned down. Pages, the API and the CLI all show its message as it is."""

    status = 400
    code = "VALIDATION_ERROR"

    def __init__(
        self, message: str, *, code: str | None = None, status: int | None = None, field: str | None = None
    ) -> None:
        """`field` names the input that is at fault, where a form then shows the message."""
        super().__init__(message)
        self.complaints = [Complaint((field,), message)] if field else []
        self.message = message
        self.code = code or self.code
        self.status = status or self.status

    def __str__(self) -> str:
        return self.message

    def as_json(self) -> dict[str, str]:
        return {"code": self.code, "message": self.message}


class Invalid(Refusal):
    pass


class Question(Invalid):
    """The input can be read in several ways. `setting` names what settles it, and `answers` its likely values."""

    def __init__(self, message: str, *, setting: str, answers: list[str] | None = None) -> None:
        super().__init__(message)
        self.setting = setting
        self.answers = answers or []


class Unauthenticated(Refusal):
    status = 401
    code = "UNAUTHORIZED"


class Forbidden(Refusal):
    status = 403
    code = "FORBIDDEN"


class NotFound(Refusal):
    status = 404
    code = "NOT_FOUND"


class Conflict(Refusal):
    status = 409
    code = "CONFLICT"


class TooLarge(Refusal):
    status = 413
    code = "PAYLOAD_TOO_LARGE"
