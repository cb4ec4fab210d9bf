import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.case_files import Formatted, Raw, ods, push, xlsx
from versalist import limits
from versalist.formats.casefiles.workbooks.number_formats import UnknownFormat, shown

HEADER = ["Question", "Answer"]
CAPITALS = [HEADER, ["Peru?", "Lima"], ["Mali?", "Bamako"]]


def push_xlsx(sheets, *options, **settings):
    return push(xlsx(sheets if isinstance(sheets, dict) else {"Cases": sheets}, **settings), *options, name="a.xlsx")


def test_a_cell_reads_as_the_sheet_shows_it():
    seen = [
        (42, "42"),
        (0.1 + 0.2, "0.3"),
        (12345678901234, "12345678901234"),
        (0.00001, "0.00001"),
        (True, "TRUE"),
        ("007", "007"),
        (Formatted(7, "000"), "007"),
        (Formatted(2134, "00000"), "02134"),
        (Formatted(5550123, "000\\-0000"), "555-0123"),
        (Formatted(0.35, 9), "35%"),
        (Formatted(0.125, "0.0%"), "12.5%"),
        (Formatted(2.675, 2), "2.68"),
        (Formatted(1234.5, '"$"#,##0.00'), "$1,234.50"),
        (Formatted(-1234.5, "#,##0.00_);[Red]\\(#,##0.00\\)"), "-1,234.50"),
        (Formatted(-3, "0;\\-0"), "-3"),
        (Formatted(9.5, "#,##0.00\\ [$€-407]"), "9.50 €"),
        (Formatted(12, '0" kg"'), "12 kg"),
        (Formatted(1234.5, 11), "1.23E+03"),
        (Formatted(2.5, 12), "2 1/2"),
        (Formatted(45487, 14), "2024-07-14"),
        (Formatted(45487, "d\\ mmmm\\ yyyy"), "14 July 2024"),
        (Formatted(45487.75, "dd/mm/yyyy hh:mm"), "14/07/2024 18:00"),
        (Formatted(45487, "YYYY-MM-DD HH:MM:SS"), "2024-07-14"),
        (Formatted(45487.75, "YYYY-MM-DD HH:MM:SS"), "2024-07-14 18:00:00"),
        (Formatted(0.5625, 18), "1:30 PM"),
        (Formatted(1.5, 46), "36:00:00"),
        (Raw("", "<f>2+2</f><v>4</v>"), "4"),
        (Raw('t="str"', "<f>LOWER(A1)</f><v>lima</v>"), "lima"),
    ]
    pushed = push_xlsx([HEADER, *([f"q{n}", cell] for n, (cell, _) in enumerate(seen))], "--scorer", "exact")
    assert [expected for _, expected in pushed.pairs] == [text for _, text in seen]


@pytest.mark.parametrize(
    ("cell", "cause"),
    [
        (Raw('t="e"', "<f>1/0</f><v>#DIV/0!</v>"), "holds the error #DIV/0!"),
        (Raw("", "<f>2+2</f><v></v>"), "holds a formula with no saved result"),
        (Formatted(-40345, "yyyy-mm-dd"), "holds a date before the workbook's calendar starts"),
        (Formatted(5, "[>10]0;0.0"), "has a number format that is not read"),
    ],
)
def test_a_cell_with_no_value_is_refused_only_where_it_is_used(cell, cause):
    rows = [[*HEADER, "Notes"], ["a", "b", cell], ["c", cell, "d"]]
    assert f"Row 3: “answer” {cause}" in push_xlsx(rows).said


def test_a_title_empty_rows_and_an_empty_first_column_make_no_difference():
    rows = {1: ["Capitals quiz"], 3: [None, *HEADER], 4: [None, "Peru?", "Lima"], 9: [None, "Mali?", "Bamako"]}
    pushed = push_xlsx({"Cases": rows}, "--expected", "C")
    assert pushed.pairs == [("Peru?", "Lima"), ("Mali?", "Bamako")]
    assert "Left out 1 row above the header" in pushed.said


def test_a_cell_merged_downwards_counts_for_each_row():
    rows = [[*HEADER, "Private"], ["a", "x", "yes"], ["b", "y"], ["c", "z"]]
    assert [case.get("private") for case in push_xlsx(rows, merged=["C2:C3"]).cases] == [True, True, None]


def test_the_sheet_is_found_or_asked_for():
    pushed = push_xlsx({"Read me": [["Notes"], ["More"]], "Old": CAPITALS[:2], "Cases": CAPITALS}, hidden=["Old"])
    assert len(pushed.cases) == 2 and "Read the sheet “Cases”, and not “Read me”" in pushed.said
    both = {"Week 1": CAPITALS[:2], "Week 2": CAPITALS}
    assert "--sheet 'Week 1' or --sheet 'Week 2'" in push_xlsx(both).said
    assert len(push_xlsx(both, "--sheet", "week 2").cases) == 2


def test_an_ods_cell_reads_as_the_sheet_shows_it():
    empty = '<table:table-cell table:number-columns-repeated="1024"/>'
    gap = '<table:table-row table:number-rows-repeated="{}">' + empty + "</table:table-row>"
    rows = [
        HEADER,
        gap.format(3),
        ["share", Raw('office:value-type="percentage" office:value="0.35"', "35%")],
        ["agent", Raw('office:value-type="float" office:value="7"', "007")],
        ["day", Raw('office:value-type="date" office:date-value="2024-07-14"', "14.07.24")],
        ["pandas", Raw('office:value-type="date" office:date-value="2024-01-02T00:00:00"', "Tue Jan  2 00:00:00 2024")],
        ["sum", Raw('table:formula="of:=2+2" office:value-type="float" office:value="4"', "4")],
        gap.format(1_048_000),
    ]
    assert [expected for _, expected in push(ods(rows), "--scorer", "exact", name="a.ods").pairs] == [
        "35%",
        "007",
        "14.07.24",
        "2024-01-02",
        "4",
    ]
    rows[2][1] = Raw('table:formula="of:=1/0" office:value-type="string" office:string-value=""', "#DIV/0!")
    assert "Row 5: “answer” holds the error #DIV/0!" in push(ods(rows), name="a.ods").said


@pytest.mark.parametrize(
    ("corner", "cause"),
    [((2, 1_001), "1,000 columns"), ((6_000, 1_000), "5,000,000 cells"), ((1_048_576, 16_384), "stray cells")],
)
def test_a_stray_cell_far_away_is_refused(corner, cause):
    assert cause in push_xlsx({"Cases": {1: HEADER, corner[0]: {corner[1]: "x"}}}).said


def test_a_workbook_that_unpacks_too_far_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "WORKBOOK_BYTES", limits.MB)
    assert "unpacks to more than 1 MB" in push_xlsx([HEADER, ["a" * limits.MB, "b"]]).said


def test_other_files_are_named_for_what_they_are():
    assert "damaged" in push(xlsx({"Cases": CAPITALS})[:-30], name="a.xlsx").said
    assert "damaged" in push(ods(["<table:table-row>"]), name="a.ods").said
    assert "Save it as .xlsx" in push(b"\xd0\xcf\x11\xe0", name="a.xls").said


@given(st.floats(allow_nan=False, allow_infinity=False), st.text('0#?,.%;"\\[]$E+-/ _*@dm', max_size=12))
def test_any_number_format_is_shown_or_refused(number, code):
    try:
        assert isinstance(shown(number, code), str)
    except UnknownFormat as unknown:
        assert str(unknown) == code


@given(st.integers(-(10**12), 10**12), st.sampled_from(["General", "0", "#,##0.00", "000000", '"$"#,##0']))
def test_a_whole_number_keeps_its_value(number, code):
    assert float(shown(float(number), code).replace(",", "").replace("$", "")) == number


def test_an_expected_date_counts_however_the_reply_writes_it():
    pushed = push_xlsx([HEADER, [Formatted(45487, 14), Formatted(45477, "m/d/yy")]])
    assert pushed.pairs == [("2024-07-14", ["7/4/24", "2024-07-04"])]
    replies = ("It was July 4th, 2024.", "2024-07-04", "7/4/24", "7 April 2024", "July 14, 2024")
    assert [pushed.passes(0, reply) for reply in replies] == [True, True, True, False, False]
