"""The numbers under which the kernels know a live yard's pools."""

from collections import Counter

from stowline.problems.yard.pools import NO_POOL


class PoolNumbers:
    """Numbers the pools that have members, and uses a number again once its pool is empty."""

    def __init__(self) -> None:
        self._numbers: dict[str, int] = {}
        self._members = Counter[str]()
        self._free = [0]  # The first one is higher than any that has been in use.

    def __len__(self) -> int:
        return self._free[0] + 1

    def number(self, pool: str | None) -> int:
        """Return a pool's number. One without members has a number that no other has."""
        return NO_POOL if pool is None else self._numbers.get(pool, self._free[-1])

    def join(self, pool: str | None) -> None:
        """Count a new member."""
        if pool is None:
            return
        self._members[pool] += 1
        if pool not in self._numbers:
            self._numbers[pool] = self._free.pop()
            self._free = self._free or [len(self._numbers)]

    def leave(self, pool: str | None) -> None:
        """Count a member less."""
        if pool is None:
            return
        self._members[pool] -= 1
        if self._members[pool] == 0:
            del self._members[pool]
            self._free.append(self._numbers.pop(pool))
