"""Which of our members a subclass replaces, and the errors for those of Calvera that we lack."""

from __future__ import annotations

from typing import Any


class Absent:
    """A member of Calvera's class that ours does without. Using or overriding it is an error."""

    def __init__(self, advice: str, name: str = "") -> None:
        self.advice, self.name = advice, name

    def __set_name__(self, owner: type, name: str) -> None:
        setattr(owner, name, Absent(self.advice, name))  # several names may share the advice

    def __get__(self, instance: object, owner: type) -> Any:
        raise AttributeError(f"{owner.__name__} has no {self.name}: {self.advice}")


def _is_ours(cls: type) -> bool:
    return cls.__module__.startswith("pullarm.")


def _overridden(cls: type) -> frozenset[str]:
    """The members that a user's classes put in place of ours. Refuses any that is `Absent`."""
    names = set()
    for name in {name for base in cls.__mro__[:-1] if not _is_ours(base) for name in vars(base)}:
        owners = [base for base in cls.__mro__ if name in vars(base)]
        ours = next(filter(_is_ours, owners), None)
        if ours is None or ours is owners[0]:
            continue
        if isinstance(member := vars(ours)[name], Absent):
            raise TypeError(
                f"{cls.__name__} overrides {name}, which would never be called: {member.advice}"
            )
        names.add(name)
    return frozenset(names)


class Overridable:
    """Each subclass is checked when it is made, and knows which members are the user's."""

    _overridden: frozenset[str] = frozenset()

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        cls._overridden = _overridden(cls)
