import pytest
from hypothesis import given
from hypothesis import strategies as st

from viewvault.sql.literals import quoted, string, value_of
from viewvault.sql.tokens import essence, followed_by, tokenize, trim

SQL_LIKE = st.lists(st.sampled_from([*"'\"`\\\n\r -#/*;.1e r", "'''", '"""']) | st.text(max_size=2))


@given(SQL_LIKE.map("".join) | st.text())
def test_no_byte_is_lost(text):
    position = 0
    for token in tokenize(text):
        assert token.text and token.start >= position
        assert not text[position : token.start].strip()
        assert text[token.start : token.end] == token.text
        position = token.end
    assert not text[position:].strip()


@given(SQL_LIKE.map("".join))
def test_trimming_drops_only_a_final_semicolon(text):
    assert "".join(trim(text).split()).replace(";", "") == "".join(text.split()).replace(";", "")
    assert text.count(";") - trim(text).count(";") in (0, 1)


@given(st.text())
def test_any_text_is_one_literal_and_comes_back(text):
    for literal in string(text), quoted(text):
        (token,) = tokenize(literal)
        assert value_of(token) == text


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("select a,b", " select\r\n a , b ;\n", True),
        ("a /* x\r\ny */ -- z  ", "a /* x\ny */ -- z", True),
        ("ARRAY<STRUCT<a INT64>>", "ARRAY<STRUCT<a INT64> >", True),
        ("select a", "SELECT a", False),
        ("'a b'", "'a  b'", False),
        ("'''a\r\nb'''", "'''a\nb'''", False),
        ("a -- x\n, b", "a -- x , b", False),
        ("- -1", "--1", False),
        ("r'a'", "r 'a'", False),
    ],
)
def test_what_counts_as_the_same_sql(one, other, same):
    assert (essence(one) == essence(other)) is same


def test_a_final_semicolon_and_a_final_comment_do_not_swallow_each_other():
    assert trim(" SELECT ';' ; -- done;\n") == "SELECT ';'  -- done;"
    assert followed_by("SELECT 1 # one", ";") == "SELECT 1 # one\n;"
    assert followed_by("SELECT '--'", ";") == "SELECT '--';"
