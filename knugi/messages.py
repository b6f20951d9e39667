"""Sentences that are made in one place, often without Django, and shown later in the reader's language."""

from collections.abc import Callable
from typing import Any


class Message:
    """An English template with `%(name)s` places, and the values for them: text, numbers or other messages.

    Pass the template as a literal, so that the translation catalogue finds it.
    """

    def __init__(self, template: str, /, **values: Any) -> None:
        self.template = template
        self.values = values

    def filled(self, **values: Any) -> "Message":
        """Its template with these values, for a message that is kept in a table of words."""
        return Message(self.template, **values)

    def render(self, translate: Callable[[str], str] = str) -> str:
        values = {k: v.render(translate) if isinstance(v, Message) else v for k, v in self.values.items()}
        return translate(self.template) % values

    def dump(self) -> list[Any]:
        """The form that is stored as JSON."""
        return [self.template, {k: v.dump() if isinstance(v, Message) else v for k, v in self.values.items()}]

    @classmethod
    def load(cls, stored: list[Any]) -> "Message":
        template, values = stored
        return cls(template, **{k: cls.load(v) if isinstance(v, list) else v for k, v in values.items()})

    def __str__(self) -> str:
        return self.render()

    def __repr__(self) -> str:
        return f"<Message {self.render()!r}>"


class Refusal(Exception):
    """An expected failure, with one sentence that names its cause. Takes the arguments of a `Message`."""

    def __init__(self, template: str, /, **values: Any) -> None:
        self.message = Message(template, **values)
        super().__init__(str(self.message))
