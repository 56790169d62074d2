from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from apps.core.errors import InputError
from apps.respiration.science.formats import is_video, preview, read_trace
from tests.core.test_tables import workbook

TIME = np.arange(100) / 25
SI, AP, LR = (np.round(size * np.sin(1.6 * TIME + size), 2) for size in (8, 3, 1))
THREE = np.column_stack([SI, AP, LR])


def table(header, *columns, delimiter=",", mark="."):
    rows = (delimiter.join(str(cell).replace(".", mark) for cell in row) for row in zip(*columns, strict=True))
    return "\n".join([header, *rows]).encode()


def read(content, **answers):
    return read_trace("trace.csv", content, **answers)


def changed(column, changes):
    return [changes.get(row, value) for row, value in enumerate(column)]


def clock(start, form):
    return [form.format(int(s // 3600 % 24), int(s // 60 % 60), s % 60) for s in np.round(start + TIME, 3)]


@pytest.mark.parametrize(
    ("content", "answers"),
    [
        (table("LR (mm);Zeit [ms];AP (mm);SI (mm)", LR, TIME * 1000, AP, SI, delimiter=";", mark=","), {}),
        (table("Study 7\n\nt\tS-I cm\tAP/cm\tLeft-Right in mm", TIME, SI / 10, AP / 10, LR, delimiter="\t"), {}),
        (table("Time,SI,AP,LR\nsec,mm,mm,mm", TIME, SI, AP, LR), {}),
        (table("Units: cm\nTime,SI,AP,LR", TIME, SI / 10, AP / 10, LR / 10), {}),
        (table("timeMs,siMm,apMm,lrMm,SI speed (mm/s)", TIME * 1000 + 1.7e12, SI, AP, LR, AP), {}),
        (table("time_s,si_mm,ap_mm,lr_mm", TIME, SI, AP, LR), {"unit": "cm", "rate_hz": 10}),
        (table("si_mm,ap_mm,lr_mm", SI, AP, LR), {"rate_hz": 25}),
        (table("", TIME, -LR, SI, AP, AP), {"unit": "mm", "axes": "Time, -LR, si, AP"}),
        (table("", SI, AP, TIME, AP, LR), {"unit": "mm", "axes": "si,,time_s,ap,lr"}),
        *(
            (table("frame,t,x,y,z", range(100), TIME, LR, SI, AP), {"unit": "mm", "axes": axes})
            for axes in ("lr,si,ap", "time,lr,si,ap", "skip,time,lr,si,ap")
        ),
    ],
)
def test_three_axes(content, answers):
    trace = read(content, **answers).trace
    np.testing.assert_allclose(trace.time_s, TIME, atol=1e-6)
    np.testing.assert_allclose(trace.position, THREE)


@pytest.mark.parametrize(
    ("content", "answers"),
    [
        (table("Time (hh:mm:ss),Chest (mm)", clock(86398, "{:02}:{:02}:{:06.3f}"), SI), {}),
        (table("When, Chest (mm)", clock(500, "2024-03-01 {:02}:{:02}:{:06.3f}"), SI, delimiter=", "), {}),
        (table("Time,SI (mm)", clock(500, "1 Feb 2024 {:02}:{:02}:{:06.3f}"), SI), {}),
        (table("Time (s),SI (in)", TIME, SI / 25.4), {"unit": "mm"}),
        (table("time_s,si_mm", TIME, [str(value).replace("-", "\uff0d") for value in SI]), {}),
        (table("t;si_mm", clock(3598, "{1:02}:{2:05.2f}"), SI, delimiter=";", mark=","), {}),
        (table("Amplitude (mm)", SI, mark=","), {"rate_hz": 25}),
        (table("time_s,amplitude", np.floor(TIME), SI), {}),
        (table("time_s,amplitude", TIME[::-1], SI[::-1]), {}),
        (table("time_s,amplitude", np.repeat(TIME, 2), np.repeat(SI, 2)), {}),
        (table("time_s,amplitude", *(np.random.default_rng(0).permutation(np.c_[TIME, SI]).T)), {}),
        (table("", range(100), SI / 10), {"unit": "cm", "rate_hz": 25}),
    ],
)
def test_one_axis(content, answers):
    trace = read(content, **answers).trace
    np.testing.assert_allclose(np.c_[trace.time_s, trace.position], np.c_[TIME, SI], atol=1e-6)


@pytest.mark.parametrize(
    ("content", "needs"),
    [
        (table("time,amplitude", TIME, SI), ["unit"]),
        (table("", TIME, SI), ["unit"]),
        (table("t,si_mm,ap,lr", TIME, SI, AP, LR), ["unit"]),
        (table("t,x_mm,y_mm,z_mm", TIME, SI, AP, LR), ["axes"]),
        (table("t,si_mm,ap_mm", TIME, SI, AP), ["axes"]),
        (table("si_mm", SI), ["rate_hz"]),
        (table("time,si_mm", range(100), SI), ["rate_hz"]),
        (table("", TIME, SI, AP, LR), ["unit", "axes"]),
        (table("", SI, AP, LR), ["unit", "axes", "rate_hz"]),
    ],
)
def test_questions(content, needs):
    with pytest.raises(InputError) as refusal:
        read(content)
    assert refusal.value.needs == needs


def test_the_question_about_many_columns_lists_none_of_them():
    with pytest.raises(InputError) as refusal:
        read(table("", TIME, SI, AP, LR, LR, AP, SI))
    assert str(refusal.value) == (
        "Say whether the unit of position is mm or cm. The axes are unclear: name the 7 columns in order, each as "
        "time, si, ap, lr, amplitude or skip. Column 1 is the time."
    )


@pytest.mark.parametrize("axes", ["time,si,ap", "time,si,si,ap", "time,up", "time,si,ap,lr,amplitude", "si,ap,lr,-"])
def test_axes_that_cannot_be_right_are_asked_again(axes):
    with pytest.raises(InputError) as refusal:
        read(table("", TIME, SI, AP, LR), unit="mm", axes=axes)
    assert refusal.value.needs == ["axes"]


def test_a_workbook():
    rows = [("Time (ms)", "SI (cm)"), *zip((TIME * 1000).tolist(), (SI / 10).tolist(), strict=True)]
    cells = {f"{at}{line}": cell for line, row in enumerate(rows, 3) for at, cell in zip("BC", row, strict=True)}
    trace = read(workbook({"A1": "Session 4", **cells})).trace
    np.testing.assert_allclose(np.c_[trace.time_s, trace.position], np.c_[TIME, SI])


def test_rows_without_a_measurement_become_gaps():
    times = changed(TIME, {10: "", 20: 0.01, 30: 900, 41: TIME[40]})
    reading = read(table("time_s,amplitude", times, changed(SI, {50: "NaN", 51: "", 52: "#N/A", 60: -9999})))
    kept = np.delete(np.c_[TIME, SI], [10, 20, 30, 41, 50, 51, 52, 60], axis=0)
    np.testing.assert_allclose(np.c_[reading.trace.time_s, reading.trace.position], kept)
    assert "Rows without a position were dropped: 3, the first at line 52." in reading.notes


@pytest.mark.parametrize(
    ("title", "good", "bad"),
    [("valid", 1, 0), ("Lost", 0, 1), ("tracked", "TRUE", "FALSE"), ("validflag", 0, -1), ("status", "ok", "lost")],
)
def test_flagged_rows_are_kept_and_marked(title, good, bad):
    trace = read(table(f"t,si_mm,{title}", TIME, SI, changed([good] * 100, {7: bad, 8: bad}))).trace
    assert (len(trace), list(np.flatnonzero(~trace.tracked))) == (100, [7, 8])


def test_numbers_in_a_strange_form_are_refused_rather_than_dropped():
    bracketed = [f"({-value})" if value < 0 else value for value in AP]
    with pytest.raises(InputError, match=r"ap_mm: .* is no plain number"):
        read(table("time_s,si_mm,ap_mm,lr_mm", TIME, SI, bracketed, LR))


@pytest.mark.parametrize("header", ["Time (s),SI (0.1 mm)", "Time (10 ms),SI (mm)", "Time (s),SI [1/10 mm]"])
def test_a_multiple_of_a_unit_is_not_read_as_the_unit(header):
    with pytest.raises(InputError, match="unit has a number"):
        read(table(header, TIME, SI))


def test_one_of_a_unit_is_the_unit():
    assert len(read(table("Time (1 s),SI (1 mm)", TIME, SI), axes="time,si").trace) == len(TIME)


def test_a_repeated_header_must_be_the_same():
    first = table("time_s,si_mm", TIME, SI) + b"\n"
    assert len(read(first + table("time_s,si_mm", TIME + 4, SI)).trace) == 200
    with pytest.raises(InputError, match="Line 102: another header"):
        read(first + table("time_s,si_cm", TIME + 4, SI / 10))


def test_no_sheet_is_chosen_among_several():
    sheet = {f"{at}{n + 1}": value for n in range(20) for at, value in (("A", n / 25), ("B", n % 3))}
    with pytest.raises(InputError, match="Several sheets"):
        read(workbook(sheet, sheet), unit="mm")


def test_two_recordings_in_one_file_are_refused():
    with pytest.raises(InputError, match="backwards at line 102"):
        read(table("time_s,amplitude", np.tile(TIME, 2), np.r_[SI, AP]))


def test_an_hour_is_read_and_a_day_refused():
    rows = np.arange(360_000)
    assert read(table("time_ms,si_mm", (rows * 10).tolist(), (rows % 9).tolist())).trace.time_s[-1] == 3599.99
    with pytest.raises(InputError, match="at most"):
        read(b"1,2\n" * 8_640_000)


def test_preview_and_kind():
    assert [title for title, _ in preview("a", table("", TIME, SI))] == ["Column 1", "Column 2"]
    assert preview("a", b"\xff\x00") == []
    assert is_video("chest.MP4") and not is_video("mp4.csv")


@given(st.lists(st.tuples(st.integers(0, 1500), st.integers(0, 300), st.binary(max_size=6)), max_size=5))
def test_damage_gives_a_sound_trace_or_a_refusal(edits):
    content = bytearray(table("time_s,si_mm,ap_mm,lr_mm", TIME, SI, AP, LR))
    for start, length, replacement in edits:
        content[start : start + length] = replacement
    with suppress(InputError):
        trace = read(bytes(content), unit="mm", rate_hz=25).trace
        assert trace.time_s[0] == 0 and (np.diff(trace.time_s) > 0).all() and np.isfinite(trace.position).all()
