import json
from contextlib import suppress
from datetime import datetime

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from apps.core.errors import InputError
from apps.triage.science.formats import group_files, read_spectra
from tests.core.test_tables import workbook

SIGNAL = np.arange(32.0) ** 2 - 300
FIELD_MT = np.linspace(330, 333.1, 32)
DSC = {"BSEQ": "BIG", "IKKF": "REAL", "IRFMT": "D", "XPTS": 32, "XMIN": 3300, "XWID": 31, "XUNI": "'G'", "TITL": "'a'"}
DSC |= {"DATE": "11/13/20", "TIME": "09:05:00", "MWFQ": 9.4e9, "MWPW": 0.002, "RCAG": 40, "AVGS": 3, "B0MA": 2e-4}
PAR = {"DOS": "Format", "ANZ": 32, "GST": 3300, "GSI": 31, "MF": 9.4, "MP": 2, "RRG": 100, "JSD": 3, "RMA": 2}
PAR |= {"JDA": "11/13/2020", "JTM": "9:05"}
DTA, SPC = SIGNAL.astype(">f8").tobytes(), SIGNAL.astype("<f4").tobytes()
ROWS = "".join(f"{3300 + n},{value}\n" for n, value in enumerate(SIGNAL))


def lines(parameters):
    return "".join(f"{key}\t{value}\n" for key, value in parameters.items() if value is not None).encode()


def bes3t(data=DTA, companions=(), options=(), **changes):
    return read_spectra("a.DSC", lines(DSC | changes), {".dta": data, **dict(companions)}, **dict(options))


def esp(data=SPC, **changes):
    return read_spectra("a.par", lines(PAR | changes), {".spc": data})


def text(content, **options):
    return read_spectra("a.csv", content.encode(), {}, **options)


def assert_is_the_signal(spectra):
    (spectrum,) = spectra
    np.testing.assert_allclose(spectrum.field_mt, FIELD_MT)
    np.testing.assert_array_equal(spectrum.intensity, SIGNAL)


def test_real_files_match_published_readers(shared_data):
    folder = shared_data / "epr" / "formats"
    checked = 0
    for name, expected in json.loads((folder / "expected.json").read_text())["files"].items():
        path = folder / name
        companions = {p.suffix.lower(): p.read_bytes() for p in path.parent.glob(f"{path.stem}.*") if p != path}
        if not expected["field_sweep"]:
            with pytest.raises(InputError, match=expected["axis"].split(",")[0]):
                read_spectra(name, path.read_bytes(), companions)
        else:
            unit = expected["field_unit_in_file"] if path.parent.name == "ascii" else None
            spectra = read_spectra(name, path.read_bytes(), companions, field_unit=unit)
            values, field_mt = np.array([spectrum.intensity for spectrum in spectra]), spectra[0].field_mt
            found = {"traces": len(spectra), "points": len(field_mt), "frequency_GHz": spectra[0].frequency_ghz or 0}
            found |= {"field_first_mT": field_mt[0], "field_last_mT": field_mt[-1]}
            found |= {"intensity_first": values[0, 0], "intensity_last": values[-1, -1]}
            found |= {"intensity_min": values.min(), "intensity_max": values.max()}
            if expected["intensity_min"] is None:
                found = {key: value for key, value in found.items() if not key.startswith("intensity")}
            assert found == pytest.approx({key: expected[key] or 0 for key in found}, rel=1e-7), name
            checked += 1
    assert checked >= 29


@pytest.mark.parametrize("read", [bes3t, esp])
def test_bruker_settings(read):
    assert_is_the_signal(read())
    (spectrum,) = read()
    settings = (spectrum.frequency_ghz, spectrum.gain, spectrum.modulation_mt, spectrum.power_mw)
    assert settings == pytest.approx((9.4, 300, 0.2, 2))
    assert spectrum.measured_at == datetime(2020, 11, 13, 9, 5)


@pytest.mark.parametrize(("normalised", "gain"), [("True", 1), ("False", 300)])
def test_normalised_acquisition_has_no_gain(normalised, gain):
    assert bes3t(**{"#DSL": "1.0", "SctNorm": normalised})[0].gain == pytest.approx(gain)


def test_a_series_shares_its_axis_but_not_its_settings():
    (first,), (second,) = bes3t(), bes3t(TITL="'b'", MWFQ=9.5e9, TIME="10:00:00", RCAG=20)
    assert first.field_mt is second.field_mt
    assert not first.field_mt.flags.writeable
    assert (second.frequency_ghz, second.gain, second.measured_at.hour) == pytest.approx((9.5, 30, 10))


@pytest.mark.parametrize(
    ("data", "changes"),
    [
        (SIGNAL.astype("<i2"), {"BSEQ": "LIT", "IRFMT": "S"}),
        ((SIGNAL + 7j).astype(">c16"), {"IKKF": "CPLX", "IIFMT": "D"}),
        ((SIGNAL + 7j).astype(">c8"), {"IKKF": "REAL,REAL", "IRFMT": "F,F"}),
        (SIGNAL.astype(">f8"), {"XUNI": "'mT'", "XMIN": 330, "XWID": 3.1}),
        (
            SIGNAL.astype(">f8"),
            {"XTYP": "IGD", "XMIN": 0, "companions": {".xgf": (FIELD_MT * 10).astype(">f8").tobytes()}},
        ),
    ],
)
def test_bes3t_layouts(data, changes):
    assert_is_the_signal(bes3t(data.tobytes(), **changes))


@pytest.mark.parametrize("newline", [b"\r\n", b"\r"])
def test_bes3t_line_ends(newline):
    (spectrum,) = read_spectra("a.dsc", lines(DSC).replace(b"\n", newline), {".dta": DTA})
    assert (spectrum.frequency_ghz, spectrum.measured_at.minute) == pytest.approx((9.4, 5))


def test_each_trace_of_a_power_sweep_has_its_own_power():
    steps = {".ygf": np.array([1, 4], ">f8").tobytes()}
    sweeps = [
        bes3t(DTA * 2, steps, YTYP="IGD", YPTS=2, YUNI="'mW'"),
        bes3t(DTA * 2, YPTS=2, YUNI="'dB'", YMIN=20, YWID=-10),
        esp(SPC * 2, JSS=4096, SSX=32, SSY=2, JEY="mw-power-sweep", XYLB=20, XYWI=-10, MPD=20),
    ]
    np.testing.assert_allclose([[trace.power_mw for trace in sweep] for sweep in sweeps], [[1, 4], [2, 20], [2, 20]])


@pytest.mark.parametrize("date", ["19-MAY-1910", "19.May.2010", "05/19/2010", "19.05.10", "2010-05-19"])
def test_esp_dates(date):
    assert esp(JDA=date)[0].measured_at == datetime(2010, 5, 19, 9, 5)


def test_options_fill_in_only_what_the_file_lacks():
    options = {"field_unit": "mT", "frequency_ghz": 1.2}
    assert_is_the_signal(bes3t(options=options))
    assert bes3t(options=options)[0].frequency_ghz == pytest.approx(9.4)
    assert bes3t(options=options, MWFQ=None)[0].frequency_ghz == 1.2
    assert bes3t(MWFQ=None)[0].frequency_ghz is None
    assert_is_the_signal(text(ROWS, field_unit="G"))


@pytest.mark.parametrize("read", [lambda: bes3t(XUNI="''"), lambda: text(ROWS), lambda: text("Field,Signal\n" + ROWS)])
def test_an_unknown_unit_is_asked_for(read):
    with pytest.raises(InputError) as refusal:
        read()
    assert refusal.value.needs == ["field_unit"]


@pytest.mark.parametrize(
    ("read", "reason"),
    [
        (lambda: bes3t(DTA[:-8]), "cut short"),
        (lambda: esp(SPC + bytes(4)), "too long"),
        (lambda: bes3t(DTA[:-8] + b"\xff" * 8), "NaN"),
        (lambda: esp(SPC[:-4] + b"\x01\x00\x80\x7f"), "NaN"),
        (lambda: bes3t(XUNI="'s'"), "time sweep"),
        (lambda: bes3t(XWID=0), "fixed field"),
        (lambda: bes3t(MWFQ=9.4), "not possible"),
        (lambda: bes3t(DTA * 2, YTYP="IGD", YPTS=2, YUNI="'mW'"), "YGF"),
        (lambda: esp(JEX="ENDOR"), "ENDOR"),
        (lambda: text("Time,Signal\n" + ROWS, field_unit="G"), "time sweep"),
        (lambda: text("Wavelength (nm),Signal\n" + ROWS, field_unit="G"), "'nm', not a field sweep"),
        (lambda: text(ROWS + ROWS), "Line 33"),
        (lambda: text("0,1\n" + ROWS), "Line 2"),
        (lambda: text(ROWS.replace("\n", ",5\n")), "which columns"),
        (lambda: read_spectra("a.DSC", lines(DSC), {}), "DTA file"),
        (lambda: read_spectra("photo.jpg", b"", {}), r"A \.jpg file"),
    ],
)
def test_refusals(read, reason):
    with pytest.raises(InputError, match=reason):
        read()


@pytest.mark.parametrize(
    "content",
    [
        "field_G,intensity\n" + ROWS,
        "Field,Intensity\nG,a.u.\n" + ROWS,
        "Field in G (corrected),Intensity\n" + ROWS,
        "FieldG,Intensity\n" + ROWS,
        "# field_unit: G\n" + ROWS,
        "B (Gauss);Signal\n" + ROWS.replace(",", ";").replace(".", ","),
        "Intensity,Field [mT]\n" + "".join(f"{y},{x}\n" for x, y in zip(FIELD_MT, SIGNAL, strict=True)),
        "index Field [G] Intensity []\n\n" + "".join(f"{n + 1} {3300 + n} {y}\n" for n, y in enumerate(SIGNAL)),
        "Field [G],Real,Imaginary\n" + ROWS.replace("\n", ",5\n"),
    ],
    ids=lambda content: content[:20],
)
def test_text_layouts(content):
    assert_is_the_signal(text(content))


def test_text_with_repeats():
    spectra = text("Field [G],Scan 1,Scan 2\n" + ROWS.replace("\n", ",5\n"))
    assert [spectrum.intensity[0] for spectrum in spectra] == [-300, 5]


@pytest.mark.parametrize(
    ("names", "repeats"),
    [
        ("Scan 1,Scan 2,Mean signal", [True, True, False]),
        ("Background signal,Signal,Fitted signal", [False, True, False]),
        ("Scan 1 corrected,Scan 2 corrected,Baseline signal", [True, True, False]),
        ("Griffiths scan 1,Signal (20 ms integration),Reference tooth scan", [True, True, True]),
        ("Signal unfiltered,Signal filtered,SignalFit", [True, False, False]),
    ],
)
def test_only_scans_of_the_sample_are_repeats(names, repeats):
    spectra = text(f"Field [G],{names}\n" + ROWS.replace("\n", ",5,6\n"))
    assert [spectrum.why_no_repeat is None for spectrum in spectra] == repeats


def test_under_rows_of_names_and_units_the_last_row_says_which_column_is_the_scan():
    header = "Field,Intensity,Intensity\nG,a.u.,a.u.\n,Background,Scan 1\n"
    [spectrum] = text(header + ROWS.replace("\n", ",5\n"), field_unit="G")
    assert set(spectrum.intensity) == {5}


def test_scans_side_by_side_keep_their_own_fields():
    rows = "".join(f"{3300 + n},{y},{3310 + n},{y}\n" for n, y in enumerate(SIGNAL))
    first, second = text("Field 1 [G],Scan 1,Field 2 [G],Scan 2\n" + rows)
    np.testing.assert_allclose([first.field_mt, second.field_mt], [FIELD_MT, FIELD_MT + 1])


def test_one_of_several_sheets_is_not_taken_for_the_scan():
    sheet = {f"{at}{n + 1}": value for n in range(20) for at, value in (("A", 3300 + n), ("B", n % 3))}
    (spectrum,) = read_spectra("a.xlsx", workbook(sheet, sheet), {}, field_unit="G")
    assert "several sheets" in spectrum.why_no_repeat


def test_the_microwave_frequency_outranks_a_bare_one():
    (spectrum,) = text(f"Frequency: 20 MHz\nMW frequency: 9.4 GHz\nField [G],Intensity\n{ROWS}")
    assert spectrum.frequency_ghz == 9.4


@pytest.mark.parametrize("line", ["# Microwave frequency: 9400,0 MHz", "# frequency_ghz = 9.4", "Frequency (GHz),9.4"])
def test_text_frequency(line):
    (spectrum,) = text(f"# Modulation frequency: 0.1 MHz\n{line}\nField [G],Intensity\n{ROWS}")
    assert spectrum.frequency_ghz == pytest.approx(9.4)


@given(
    read=st.sampled_from([bes3t, esp]),
    changes=st.dictionaries(
        st.sampled_from([*DSC, *PAR, "JSS", "YPTS"]),
        st.none() | st.floats() | st.integers() | st.text(max_size=8),
        max_size=2,
    ),
)
def test_any_parameters_give_a_sound_spectrum_or_a_refusal(read, changes):
    with suppress(InputError):
        for spectrum in read(**changes):
            assert np.isfinite([spectrum.field_mt, spectrum.intensity]).all()


def test_grouping():
    names = ["a/1.dta", "a/1.DSC", "b/1.DSC", "a/1.YGF", "x.SPC", "x.par", "y.spc", "x.txt", "README", "x.txt"]
    recordings, rejected = group_files(names)
    assert recordings == [(1, {".dta": 0, ".ygf": 3}), (5, {".spc": 4}), (7, {}), (8, {}), (9, {})]
    assert [(index, reason.split()[1]) for index, reason in rejected] == [(2, ".DTA"), (6, ".PAR")]


def test_namesakes_are_not_paired_by_guess():
    recordings, rejected = group_files(["1.DSC", "1.DSC", "1.DTA", "1.DTA", "2.DSC", "2.DTA"])
    assert recordings == [(4, {".dta": 5})]
    assert [index for index, _ in rejected] == [0, 1, 2, 3]


@given(st.lists(st.tuples(st.sampled_from(["a", "b.c/d", ""]), st.sampled_from([".DSC", ".dta", ".ygf", ".txt", ""]))))
def test_grouping_accounts_for_every_file_once(parts):
    recordings, rejected = group_files(["".join(part) for part in parts])
    used = [index for main, companions in recordings for index in (main, *companions.values())]
    assert sorted(used + [index for index, _ in rejected]) == list(range(len(parts)))
