"""The one exception for bad input."""


class ScenarioError(ValueError):
    """The input is at fault. The message joins these parts, of which any but `problem` may be empty."""

    __module__ = "rackcast"

    def __init__(self, key: str, value: str, problem: str, remedy: str = "", file: str = "") -> None:
        super().__init__(key, value, problem, remedy, file)
        self.key = key  # a scenario's dotted path, a flag or a row
        self.value = value
        self.problem = problem
        self.remedy = remedy
        self.file = file  # with ":line:column" where known

    def __str__(self) -> str:
        subject = " = ".join(filter(None, [self.key, self.value]))
        return "; ".join(filter(None, [": ".join(filter(None, [self.file, subject, self.problem])), self.remedy]))
