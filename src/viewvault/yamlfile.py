"""YAML in which every scalar is text, so that `no`, `00123` and `1.10` stay as they were typed."""

from pathlib import Path
from typing import Any

import yaml

from viewvault.errors import InputError


class _Loader(yaml.CBaseLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        keys = set()
        for key, _ in node.value:
            if (text := str(key.value)) in keys:
                problem = f"{text!r} is given twice"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
            keys.add(text)
        return super().construct_mapping(node, deep)


class _Dumper(yaml.CSafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


def _represent_text(dumper: _Dumper, text: str) -> yaml.ScalarNode:
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, "|" if "\n" in text else None)


_Dumper.add_representer(str, _represent_text)


def read(file: Path, *, secret: bool = False) -> dict[str, Any]:
    try:
        return load(file.read_bytes(), str(file), secret=secret)
    except OSError as error:
        raise InputError(f"{file}: {error.strerror}. Give a readable YAML file.") from None


def load(content: bytes, path: str, *, secret: bool = False) -> dict[str, Any]:
    """Read a file that holds one mapping. An empty file is an empty mapping.

    An error quotes no line of a file that may hold a `secret`.
    """
    try:
        document = yaml.load(content, _Loader)
    except yaml.MarkedYAMLError as error:
        number = error.problem_mark.line if error.problem_mark else 0
        # Quoted, so that a tab or a no-break space shows.
        line = b"".join(content.splitlines()[number : number + 1])[:60].decode(errors="replace")
        cause = error.problem if secret else f"{error.problem}, in {line!r}"
        raise InputError(f"{path}:{number + 1}: {cause}. Correct the YAML.") from None
    except RecursionError:
        raise InputError(f"{path}: exceeded maximum nesting depth. Flatten it.") from None
    except yaml.YAMLError:
        raise InputError(f"{path}: it is not UTF-8 text. Save it as UTF-8.") from None
    if document and not isinstance(document, dict):
        raise InputError(f"{path}: it is not a mapping. Write one `key: value` on each line.")
    return document or {}


def dump(document: dict[str, Any]) -> bytes:
    return yaml.dump(
        document, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=-1, encoding="utf-8"
    )
