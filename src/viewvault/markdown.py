"""Puts anyone's text into Markdown so that it stays text: no markup, links or mentions."""

import re


def code(text: str) -> str:
    ticks = "`" * (_longest_run(text) + 1)
    line = " ".join(text.splitlines())
    return f"{ticks} {line} {ticks}" if "`" in line else f"`{line}`"


def fenced(text: str, language: str = "") -> str:
    fence = "`" * max(3, _longest_run(text) + 1)
    return f"{fence}{language}\n{text}\n{fence}"


def _longest_run(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)
