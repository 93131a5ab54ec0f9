"""Lays out the SQL of definitions, for `export` and for `fmt`."""

from dataclasses import dataclass, field, replace

from viewvault.definitions import model
from viewvault.definitions.files.ddl_reader import read_statement
from viewvault.definitions.files.ddl_writer import write_statement
from viewvault.definitions.files.documents import Document, decode_text
from viewvault.definitions.model import Fields
from viewvault.definitions.workspace import Workspace
from viewvault.errors import InputError, ViewvaultError
from viewvault.names import Name, Selection
from viewvault.sql.layout import Form, Style, lay_out_all
from viewvault.sql.tokens import code_tokens, essence, followed_by, tokenize

_FORMS: dict[str, Form] = {
    model.FUNCTION: "expression",
    model.AGGREGATE_FUNCTION: "expression",
    model.PROCEDURE: "script",
}


@dataclass
class Formatted:
    changed: list[str] = field(default_factory=list)  # paths
    notes: list[str] = field(default_factory=list)
    problems: list[ViewvaultError] = field(default_factory=list)


def indent_of(style: Style) -> str:
    return "\t" if style.indent_unit == "tab" else " " * style.tab_space_size


def laid_out(
    documents: dict[Name, Document], style: Style, notes: list[str]
) -> dict[Name, Document]:
    """Return those that have GoogleSQL to lay out. Each that cannot be gets a note instead."""
    names = [
        n for n, one in documents.items() if "sql" in one.fields and "legacy" not in one.fields
    ]
    jobs = [
        (f["sql"], _FORMS.get(f["type"], "query")) for f in (documents[n].fields for n in names)
    ]
    done = {}
    for name, layout in zip(names, lay_out_all(jobs, style), strict=True):
        if layout.problem:
            notes.append(f"Kept the layout of {name}: {layout.problem}.")
        else:
            fields = documents[name].fields | {"sql": layout.text.strip()}
            done[name] = replace(documents[name], fields=fields)
    return done


def format_files(workspace: Workspace, selection: Selection, *, write: bool) -> Formatted:
    tree, style = workspace.tree, workspace.style
    result, documents = Formatted(problems=[*tree.problems]), {}
    for name in sorted(n for n in tree.objects if "sql" in tree.stored(n) and n in selection):
        try:
            documents[name] = tree.document(name)
        except InputError as error:
            result.problems.append(error)
    changes = {}
    for name, document in laid_out(documents, style, result.notes).items():
        file = tree.files(name)["sql"]
        content = _with_body(decode_text(file), document.fields, indent_of(style)).encode()
        if content != file.content:
            changes[file.path] = content
    if write:
        workspace.write(changes)
    result.changed = sorted(changes)
    return result


def _with_body(text: str, fields: Fields, indent: str) -> str:
    """Put the laid-out SQL into a file's text. Its tokens and comments all stay, in order."""
    statement, sql = read_statement(text), fields["sql"]
    if statement.name:
        first = code_tokens(text)[0].start
        written = write_statement(statement.name.text, statement.fields | {"sql": sql}, indent)
        if essence(written) == essence(text[first:]):
            return text[:first].lstrip() + written
    head, tail = text[: statement.body.start], text[statement.body.stop - 1 :]
    if _FORMS.get(fields["type"]) == "expression":
        return f"{head}\n{indent}{sql}\n{tail[1:].rstrip()}\n"
    ended = any(token.text == ";" for token in tokenize(text[statement.body])[-1:])
    new = f"{head}\n{followed_by(sql, ';') if ended else sql}{tail[1:]}".strip() + "\n"
    # Comments after a final semicolon would take it with them.
    return new if _texts(new) == _texts(text) else text


def _texts(sql: str) -> list[str]:
    return essence(f"{sql}\n.")  # with a token after it, no semicolon is final
