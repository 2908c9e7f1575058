"""How an option is declared, and the options that `prepare` shares with the other commands."""

from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from nmt.errors import NmtError, did_you_mean


def option(default: Any, metavar: str, help: str, **limits: Any) -> Any:
    """`...` as the default makes it required."""
    return Field(default, title=metavar, description=help, **limits)


def switch(help: str) -> Any:
    return Field(False, description=help)


def argument(metavar: str, help: str, default: Any = ..., **limits: Any) -> Any:
    return option(default, metavar, help, kw_only=False, **limits)


class Options(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    @classmethod
    def checked(cls, **values: Any) -> Self:
        """A value of None stands for the default."""
        for name in values.keys() - cls.model_fields.keys():
            raise NmtError(f"'{name}' is not an option.", did_you_mean(name, cls.model_fields))
        try:
            return cls(**{name: value for name, value in values.items() if value is not None})
        except ValidationError as error:
            fault = error.errors()[0]
            demand = fault["msg"].replace("Input should", "It should")
            raise NmtError(
                f"{fault['input']!r} will not do. {demand}.", option=str(fault["loc"][0])
            ) from None


CORPUS = "A prefix (train for train.en and train.de), two files as A,B, or one file with both sides."
FORCE = switch("Replace the output folder, if nmt made it.")


class Threads(Options):
    threads: int | None = option(None, "N", "CPU threads. Default: every core.", ge=1, le=1024)


class CorpusReading(Options):
    columns: str | None = option(
        None, "A,B", "The languages of a table's first columns, or the two header names to use."
    )
    encoding: str | None = option(
        None,
        "NAME",
        "The input's encoding, where it is not UTF-8 and has no BOM. FILE=NAME gives one file's.",
    )
