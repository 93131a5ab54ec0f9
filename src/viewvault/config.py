"""The optional viewvault.yml."""

from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError

from viewvault import smallfile, yamlfile
from viewvault.errors import InputError

Model = TypeVar("Model", bound=BaseModel)
Globs = Annotated[list[str], BeforeValidator(lambda v: [v] if isinstance(v, str) else v)]


class Config(BaseModel):
    model_config = ConfigDict(extra="forbid")

    project: str | None = None
    dir: str | None = None
    dataset: Globs = []
    exclude: Globs = []
    iam: bool | None = None


def read_config(file: Path, model: type[Model]) -> Model:
    try:
        document = yamlfile.load(smallfile.read(file), str(file))
    except OSError as error:
        raise InputError(f"{file}: {error.strerror}. Make it a readable file.") from None
    return validated({k.lower(): v for k, v in document.items() if v != ""}, model, str(file))


def validated(document: dict[str, Any], model: type[Model], source: str) -> Model:
    try:
        return model.model_validate(document)
    except ValidationError as error:
        raise InputError(f"{source}: {_explain(error.errors()[0], model)}.") from None


def _explain(error: Any, model: type[BaseModel]) -> str:
    key = ".".join(map(str, error["loc"]))
    if error["type"] == "extra_forbidden":
        known = ", ".join(field.alias or name for name, field in model.model_fields.items())
        return f"there is no setting {key!r}" + ("" if error["loc"][1:] else f"; use {known}")
    if error["type"] == "model_type":
        return f"{key}: give its settings as `key: value`"
    return f"{key}: {error['msg'].lower().removeprefix('value error, ')}"
