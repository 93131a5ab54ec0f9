"""Lays out SQL by moving whitespace between tokens, and nothing else.

`atoms` reads the text, `script` and `syntax` parse it, `rules` says where lines may break,
`printer` writes them, and `formatter` checks the result. `batch` shares the work among cores.
"""

from viewvault.sql.layout.batch import Formatter, Job
from viewvault.sql.layout.formatter import lay_out
from viewvault.sql.layout.model import Form, Layout, Style

__all__ = ["Form", "Formatter", "Job", "Layout", "Style", "lay_out"]
