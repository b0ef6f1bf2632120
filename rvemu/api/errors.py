"""The ways in which a run can fail."""

from typing import TYPE_CHECKING

from rvemu_asm.errors import Error

if TYPE_CHECKING:
    from rvemu.api.result import Result


class RunError(Error):
    """The program did not reach its end. `result` has what it did until then."""

    def __init__(self, message: str, result: "Result") -> None:
        super().__init__(message)
        self.result = result

    def __reduce__(self) -> tuple[type, tuple[str, "Result"]]:
        return type(self), (str(self), self.result)


class GuestFault(RunError):
    """The program did something that has no meaning on this machine."""


class Deadlock(RunError):
    """No hart can ever go on."""


class CheckFailed(RunError):
    """The program reached its end, but its check found errors. They are in `result.findings`."""


class WrongAnswer(Error, AssertionError):
    """An array in the machine's memory is not what it should be."""


class LimitReached(RunError):
    """The run was stopped at a limit. It can be resumed."""
