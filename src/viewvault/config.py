"""The optional viewvault.yml, and the checking of any config."""

from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError

from viewvault import yamlfile
from viewvault.errors import InputError

Model = TypeVar("Model", bound=BaseModel)
ONE_OR_MORE = BeforeValidator(lambda given: [given] if isinstance(given, str) else given)


class Config(BaseModel):
    model_config = ConfigDict(extra="forbid")

    project: str | None = None
    dir: str | None = None
    dataset: Annotated[list[str], ONE_OR_MORE] = []
    exclude: Annotated[list[str], ONE_OR_MORE] = []
    iam: bool | None = None


def read_config(file: Path) -> Config:
    document = {key.lower(): value for key, value in yamlfile.read(file).items() if value != ""}
    return validated(document, Config, str(file))


def validated(document: dict[str, Any], model: type[Model], source: str) -> Model:
    """The error quotes no value, as that may be a key."""
    try:
        return model.model_validate(document)
    except ValidationError as error:
        # A misspelt setting explains a missing one, so it goes first.
        fault = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
        raise InputError(f"{source}: {_explain(fault, model)}.") from None


def _explain(fault: Any, model: type[BaseModel]) -> str:
    key, message = ".".join(map(str, fault["loc"])), fault["msg"].removeprefix("Value error, ")
    match fault["type"]:
        case "extra_forbidden" if fault["loc"][1:]:
            return f"there is no setting {key!r}. Correct or remove it"
        case "extra_forbidden":
            known = [field.alias or name for name, field in model.model_fields.items()]
            close = get_close_matches(key, known, 1) or known
            return f"there is no setting {key!r}; use {', '.join(close)}"
        case "missing":
            return f"`{key}` is missing. Add it"
        case "model_type":
            return f"{key}: give its settings as `key: value`"
    return f"{key}: {message[0].lower()}{message[1:]}"
