"""The results of a series of checks, printed as they come."""


class Findings:
    def __init__(self) -> None:
        self._passed = 0
        self._others: list[str] = []

    def add(self, name: str, fault: str | None) -> bool:
        """Whether it passed, which it did if there is no fault."""
        line = f"FAILED  {name}: {fault}" if fault else f"ok      {name}"
        print(line, flush=True)
        self._passed += not fault
        self._others += [line] * bool(fault)
        return not fault

    def skip(self, name: str) -> None:
        self._others.append(f"skipped {name}")

    def conclude(self) -> int:
        """The exit status."""
        total = self._passed + len(self._others)
        print(f"\n{self._passed} of {total} checks passed.", *self._others, sep="\n")
        return int(bool(self._others))
