"""Values from an address or a form. What is malformed reads as absent."""

from uuid import UUID


def whole_number(written: str | None, digits: int = 9) -> int | None:
    return int(written) if written and written.isascii() and written.isdigit() and len(written) <= digits else None


def as_uuid(written: str | UUID | None) -> UUID | None:
    try:
        return UUID(str(written))
    except ValueError:
        return None
