"""Things that are tied together, directly or through others."""

from collections import defaultdict
from collections.abc import Iterable


class Groups:
    """Disjoint sets of names."""

    def __init__(self) -> None:
        self._parents: dict[str, str] = {}

    def leader(self, name: str) -> str:
        """The least name of its group, which does not depend on the order of the ties."""
        while (parent := self._parents.get(name, name)) != name:
            self._parents[name] = self._parents.get(parent, parent)  # Shortens the path for next time.
            name = parent
        return name

    def together(self, a: str, b: str) -> bool:
        """Whether they are in one group."""
        return self.leader(a) == self.leader(b)

    def tie(self, *names: str) -> None:
        """Make one group of theirs."""
        leaders = set(map(self.leader, names))
        self._parents.update(dict.fromkeys(leaders, min(leaders, default="")))

    def split(self, names: Iterable[str]) -> list[list[str]]:
        """Names by group, in the order given."""
        groups = defaultdict(list)
        for name in names:
            groups[self.leader(name)].append(name)
        return list(groups.values())
