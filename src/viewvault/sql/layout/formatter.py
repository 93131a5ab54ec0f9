"""Formats one text, and lets the result out only if it is provably the same SQL."""

from viewvault.sql.layout.atoms import Atom, read_atoms
from viewvault.sql.layout.model import Form, Layout, LayoutError, Style
from viewvault.sql.layout.printer import print_atoms
from viewvault.sql.layout.rules import make_plan
from viewvault.sql.layout.syntax import parse
from viewvault.sql.tokens import essence

# BigQuery allows a view 256K characters. The lower reading of "K" is the safe one.
MAX_LENGTH = 256_000


def lay_out(sql: str, form: Form, style: Style) -> Layout:
    """Return the formatted text, or the input and the reason why it was left alone."""
    try:
        return Layout(_formatted(sql, form, style))
    except LayoutError as error:
        return Layout(sql, str(error))


def _formatted(sql: str, form: Form, style: Style) -> str:
    if len(sql) > MAX_LENGTH:
        raise LayoutError(f"it is longer than {MAX_LENGTH:,} characters")
    atoms = read_atoms(sql)
    if len(atoms) == 1:
        raise LayoutError("it holds no SQL")
    plan = make_plan(parse(sql, atoms, form), atoms, style)
    text = print_atoms(atoms, plan, style, margin=int(form == "expression"))
    if len(text) > MAX_LENGTH:
        raise LayoutError(f"formatting would take it past {MAX_LENGTH:,} characters")
    if text != sql and (essence(text) != essence(sql) or _texts(read_atoms(text)) != _texts(atoms)):
        raise LayoutError("formatting would change more than its whitespace")
    return text


def _texts(atoms: list[Atom]) -> list[str]:
    return [atom.text for atom in atoms]
