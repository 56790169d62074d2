import io
import math
import zipfile
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from apps.core.errors import InputError
from apps.core.tables import read_numbers, read_records

CLEAN = "tag,volume_mm3\n007,131.4\nT2,98\n"


def records(content):
    content = content.encode() if isinstance(content, str) else content
    return read_records(content, {"tag": (), "volume_mm3": ()}, required=["tag"])


def volumes(content):
    table = records(content)
    tag, volume = table.header.index("tag"), table.header.index("volume_mm3")
    return {cells[tag]: table.number(row, volume) for row, cells in enumerate(table.rows)}


def columns(content):
    table = read_numbers(content.encode() if isinstance(content, str) else content)
    return [table.numbers(column).tolist() for column in range(len(table.header))]


def workbook(*sheets):
    """Each sheet maps cell references to values."""
    relation = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    numbers = range(1, len(sheets) + 1)
    listed = "".join(f'<sheet name="S{n}" sheetId="{n}" r:id="r{n}"/>' for n in numbers)
    links = "".join(
        f'<Relationship Id="r{n}" Type="{relation}/worksheet" Target="worksheets/sheet{n}.xml"/>' for n in numbers
    )
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as package:
        root = f'<Relationship Id="r" Type="{relation}/officeDocument" Target="xl/workbook.xml"/>'
        package.writestr("_rels/.rels", f"<Relationships>{root}</Relationships>")
        package.writestr("xl/workbook.xml", f'<workbook xmlns:r="{relation}"><sheets>{listed}</sheets></workbook>')
        package.writestr("xl/_rels/workbook.xml.rels", f"<Relationships>{links}</Relationships>")
        for number, sheet in zip(numbers, sheets, strict=True):
            rows = "".join(
                f'<row><c r="{at}" t="inlineStr"><is><t>{value}</t></is></c></row>'
                if isinstance(value, str)
                else f'<row><c r="{at}"><v>{value}</v></c></row>'
                for at, value in sheet.items()
            )
            package.writestr(
                f"xl/worksheets/sheet{number}.xml", f"<worksheet><sheetData>{rows}</sheetData></worksheet>"
            )
    return buffer.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", ",,\n"),
        CLEAN.replace("\n", "\n,\n\n"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "   "),
        CLEAN.replace(",", " , "),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace("131.4", '"131,4"'),
        CLEAN.replace("T2", "# checked\ntag,volume_mm3\nT2"),
        CLEAN.replace("tag,volume_mm3", " TAG ,Volume (mm³)"),
        CLEAN.replace("T2", "T2\0"),
        "sep=,\nTag list, station 3\nTag\n\n" + CLEAN + "Total,229.4\n",
        "# " + CLEAN,
        CLEAN.replace("volume_mm3", '"Volume\n(mm3)"'),
        CLEAN.replace("T2", "Subtotal,131.4\nT2") + "Total:,229.4\n",
        'volume_mm3,note,tag\n131.4,"two\nlines, and ""quotes""",007\n98,,T2',
        'tag,volume_mm3,note\n007,131.4,"stray quote\nT2,98,"closed"',
        *(CLEAN.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be")),
        workbook(
            {"A1": "Tag"},
            {"B1": "List", "B3": "Tag", "C3": "volume_mm3", "B4": "007", "C4": 131.4, "B5": "T2", "C5": 98},
        ),
    ],
    ids=lambda content: repr(content)[:40],
)
def test_dialects_give_the_clean_result(content):
    assert volumes(content) == {"007": 131.4, "T2": 98}


@pytest.mark.parametrize(
    ("tag", "encoding"),
    [
        *((tag, encoding) for tag in ("Müller", "José", "Søren", "O\u2019Brien") for encoding in ("cp1252", "utf-8")),
        *((tag, encoding) for tag in ("张三", "刘", "王喆", "伤员001") for encoding in ("gbk", "utf-8", "utf-16")),
        ("Seë Bôsô-Noçmügî", "utf-8"),
    ],
)
def test_short_western_and_chinese_files(tag, encoding):
    assert volumes(f"tag,volume_mm3\n{tag},120.5\n".encode(encoding)) == {tag: 120.5}


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1,234", "2,5"], [1.234, 2.5]),
        (["1.234", "2.5"], [1.234, 2.5]),
        (["1.234", "1.002,5"], [1234, 1002.5]),
        (["1,234", "1,002.5"], [1234, 1002.5]),
        (["1\u00a0234,5", "\u22122e3"], [1234.5, -2000]),
    ],
)
def test_other_cells_settle_a_doubtful_number(cells, expected):
    assert list(volumes(f"tag;volume_mm3\nA;{cells[0]}\nB;{cells[1]}").values()) == expected


@pytest.mark.parametrize("rows", ["A;1,234", "A;1.234", "A;1.234\nB;2,5"])
def test_an_ambiguous_number_names_line_value_and_fix(rows):
    with pytest.raises(InputError, match=r"Line 2, volume_mm3: '1.234' could mean 1\.234 or 1234\. Write"):
        volumes("tag;volume_mm3\n" + rows)


def test_a_column_of_thousands_is_not_read_as_decimals():
    with pytest.raises(InputError, match="could mean"):
        columns("".join(f"{n}.5\t{n * 311:,}\n" for n in range(20)).replace(",", "."))


def test_a_spreadsheet_number_is_never_ambiguous():
    sheet = {"A1": "tag", "B1": "volume_mm3", "A2": 12, "B2": 1.234, "A3": "B", "B3": "2,5"}
    assert volumes(workbook(sheet)) == {"12": 1.234, "B": 2.5}


def test_a_row_with_extra_cells_is_left_out_and_named():
    table = records("tag,volume_mm3\nA,131,4\nB,98\nChecked by the nurse\n")
    assert table.rows == [["B", "98"]]
    assert [problem[:6] for problem in table.problems] == ["Line 2", "Line 4"]


def test_a_second_sheet_of_rows_is_reported():
    table = records(workbook({"A1": "tag", "A2": "A"}, {"A1": "tag", "A2": "B"}))
    assert table.rows == [["A"]]
    assert "only sheet 1" in table.problems[0]


@pytest.mark.parametrize("content", ["tag,dose,volume\nA,2,130,\nB,3,99,\n", 'tag,"dose\n",volume\nA,2,130\nB,3,99\n'])
def test_whole_numbers_side_by_side_are_two_cells_in_a_regular_table(content):
    table = read_records(content.encode(), {"tag": (), "dose": (), "volume": ()}, ["tag"])
    assert (table.rows, table.problems) == ([["A", "2", "130"], ["B", "3", "99"]], [])


def test_a_sheet_with_fewer_columns_is_reported_too():
    columns = {"tag": (), "volume": (), "file": ()}
    short = {"A1": "tag", "B1": "volume", "A2": "A"}
    assert "only sheet 2" in read_records(workbook(short, short | {"C1": "file"}), columns, ["tag"]).problems[0]


@pytest.mark.parametrize(
    ("rows", "tags", "reason"),
    [
        ("volume_mm3,tag,note\n98,101,\n", ["Z"], "another header"),
        ("B;98;\nC,100,\n", ["Z", "C"], "taken for a note"),
        ("B,131,4,\nC,100,\n", ["Z", "C"], "'131,4' could be one number or two"),
        ('"A,131,\nB",98,\nC,100,\n', ["Z", "C"], "joins the rows down to line 4"),
        ("#B,98,\nC,100,\n", ["Z", "C"], "taken for a comment"),
    ],
)
def test_cells_that_may_belong_elsewhere_are_named_and_not_read(rows, tags, reason):
    table = records("tag,volume_mm3,note\nZ,120,\n" + rows)
    (problem,) = table.problems + table.passed_over
    assert [cells[0] for cells in table.rows] == tags
    assert problem.startswith("Line 3") and reason in problem


def test_a_surname_is_no_summary():
    assert records("name,tag\nLee,1\nSum,2\nMean,3\nAverage,\n").rows == [["Lee", "1"], ["Sum", "2"], ["Mean", "3"]]


@pytest.mark.parametrize(
    ("tag", "encoding", "rows_above"), [("Özil", "cp1252", 0), ("João", "cp1252", 0), ("李四", "gbk", 300)]
)
def test_a_tag_is_never_read_in_the_wrong_code_page(tag, encoding, rows_above):
    content = ("tag,name,symptoms\n" + "1,Ann Lee,nausea\n" * rows_above + f"{tag},,\n").encode(encoding)
    try:
        assert records(content).rows[-1][0] == tag
    except InputError as refusal:
        assert "Save it as CSV UTF-8" in str(refusal)


def test_a_wide_header_over_many_rows_is_refused_before_it_fills_memory():
    with pytest.raises(InputError, match="cells at most"):
        records("tag" + ",x" * 4000 + "\nA" * 6000)


def with_rows(rows, part="worksheets/sheet1", shared_text=""):
    """A workbook with this XML below its header, and its sheet stored under this name."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(workbook({"A1": "tag"}))) as plain, zipfile.ZipFile(buffer, "w") as package:
        for name in plain.namelist():
            xml = plain.read(name).decode().replace("</sheetData>", rows + "</sheetData>")
            package.writestr(name.replace("worksheets/sheet1", part), xml.replace("worksheets/sheet1", part))
        package.writestr("xl/sharedStrings.xml", f"<sst><si><t>{shared_text}</t></si></sst>")
    return buffer.getvalue()


def test_rows_and_cells_need_no_numbers():
    rows = '<row><c t="s"><v>0</v></c></row><row><c><v>7</v></c></row>'
    assert records(with_rows(rows, "data", "A")).rows == [["A"], ["7"]]


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"", "No header row"),
        (b"tag,Tag\nA,B", "two columns"),
        (b"\xd0\xcf\x11\xe0" + bytes(99), "old or password-protected"),
        (workbook({"A1": "tag"})[:-30], "not a readable XLSX"),
        (workbook({"A1": "tag", "XFD1048576": 1}), "stray cells"),
        (with_rows('<row><c r="XFD1048576"><v>1</v></c></row>', "data"), "stray cells"),
        (with_rows('<row r="1048576">' + "<c><v>1</v></c>" * 20 + "</row>"), "stray cells"),
        (with_rows('<row><c r="XFD2"><v>1</v></c></row>' + "<row><c><v>1</v></c></row>" * 1300), "stray cells"),
        (with_rows('<row><c t="s"><v>0</v></c></row>' * 9000, shared_text="x" * 32_000), "may expand"),
    ],
    ids=range(9),
)
def test_refusals(content, reason):
    with pytest.raises(InputError, match=reason):
        records(content)


@given(
    rows=st.lists(st.tuples(*[st.floats(-1e6, 1e6)] * 3), min_size=4, max_size=30),
    dialect=st.sampled_from([(",", "."), (", ", "."), (";", ","), (";", "."), ("\t", ","), ("  ", "."), (" ", ",")]),
    top=st.sampled_from(["", "a|b|c\n", "Run 7\n# note\n\na|b|c\n", "1024\n"]),
    bottom=st.sampled_from(["", "\n\n", "\nEnd of file"]),
)
def test_numbers_survive_any_dialect(rows, dialect, top, bottom):
    delimiter, mark = dialect
    cells = [[f"{value:.4f}" for value in row] for row in rows]
    text = top + "\n".join("|".join(row) for row in cells).replace(".", mark) + bottom
    assert columns(text.replace("|", delimiter)) == np.array(cells, float).T.tolist()


@pytest.mark.parametrize(
    "top",
    [
        "Time [s],SI [mm]\n",
        "Time,SI\ns,mm\n",
        "# Time [s], SI [mm]\n",
        "Time,SI\n(s),(mm)\n",
    ],
)
def test_headers_keep_their_units(top):
    assert read_numbers(f"Title\n{top}0.0,1.5\n0.1,2.5\n".encode()).header == ["Time [s]", "SI [mm]"]


@pytest.mark.parametrize("bad_row", ["1.5,n/a", "1.5,", "n/a,2.5", "#DIV/0!,2.5", "1.5,nan", "1.5,1_0", "1.5,2,5"])
@pytest.mark.parametrize("line", [1, 3, 6])
def test_a_damaged_row_is_refused_wherever_it_is(bad_row, line):
    lines = ["1.5,2.5"] * 5
    lines.insert(line - 1, bad_row)
    with pytest.raises(InputError, match=f"Line {line}"):
        columns("\n".join(lines))


@given(st.binary() | st.text('tag,;\t\n\r "#.-e019', max_size=60).map(lambda text: f"tag,volume_mm3\n{text}".encode()))
def test_any_bytes_give_finite_numbers_or_a_refusal(content):
    with suppress(InputError):
        assert all(map(math.isfinite, volumes(CLEAN.encode() + content).values()))
    with suppress(InputError):
        assert np.isfinite(columns(content)).all()
