"""Messages that end in a terminal command, which an editor leaves out and offers as a button."""

from worktidy.core.hints import Hint


class Advice(str):
    """As text it is the terminal's wording. Join it with `+`: an f-string keeps only that text."""

    fact: str
    hints: tuple[Hint, ...]

    def __new__(cls, fact: str, in_a_terminal: str = "", *hints: Hint, instead: str = "") -> "Advice":
        advice = super().__new__(cls, str.__add__(fact, in_a_terminal))
        advice.fact, advice.hints = fact_of(fact) + instead, (*hints_of(fact), *hints)
        return advice

    def __add__(self, other: str) -> "Advice":
        return _joined(self, other)

    def __radd__(self, other: str) -> "Advice":
        return _joined(other, self)


def fact_of(message: str) -> str:
    return message.fact if isinstance(message, Advice) else message


def hints_of(message: str) -> tuple[Hint, ...]:
    return message.hints if isinstance(message, Advice) else ()


def _joined(first: str, second: str) -> Advice:
    return Advice(first, second, *hints_of(second), instead=fact_of(second))
