import csv
import io

from hypothesis import given
from hypothesis import strategies as st

from apps.core.exports import csv_chunks


def read_back(rows):
    return list(csv.reader(io.StringIO(b"".join(csv_chunks(rows)).decode(), newline="")))


@given(st.text(st.characters(codec="utf-8", exclude_characters="\0") | st.sampled_from('=+-@\t\r\n,"')))
def test_text_survives_and_never_becomes_a_formula(text):
    [[cell, _]] = read_back([[text, "end"]])
    assert cell in (text, f"'{text}")
    assert not cell.startswith(("=", "+", "-", "@", "\t", "\r"))


def test_numbers_stay_numbers_and_nothing_stays_empty():
    assert read_back([[-1.5, None, 0]]) == [["-1.5", "", "0"]]
