"""The errors of reading a table."""


class InputError(ValueError):
    """Bad input. What is wrong and what would help are kept apart, as a note may quote the cause alone."""

    def __init__(self, cause: str, remedy: str = ""):
        super().__init__(cause, remedy)
        self.cause, self.remedy = cause, remedy
        self.aside = ""  # another way out, which is mentioned last

    def __str__(self) -> str:
        text = f"{self.cause}; {self.remedy}" if self.remedy else self.cause
        return f"{text} ({self.aside})" if self.aside else text
