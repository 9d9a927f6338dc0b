"""A table gives the same rows however it was saved, or a message that names the cause."""

import bz2
import csv
import gzip
import io
import lzma
import random
import re
import tarfile
import zipfile

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pullarm.datasets import TableDataset

HEADER = ["city", "price", "mass", "day", "note", "kind"]
ROWS = [
    [
        ["Köln", "Paris", "São Paulo"][i % 3],
        f"{i * 37 % 101 * 13.25 - 40}",
        f"{2900 + i * i * 25}",
        f"2024-{i % 12 + 1:02}-{i * 5 % 28 + 1:02}",
        ['fine, "mostly"', "late;\nagain", ""][i * i % 7 % 3],
        ["no", "yes"][i * 7 % 5 % 2],
    ]
    for i in range(30)
]


def text_of(rows, **dialect):
    out = io.StringIO()
    csv.writer(out, **{"lineterminator": "\n"} | dialect).writerows(rows)
    return out.getvalue()


def changed(columns, change):
    rows = [[change(c) if i in columns else c for i, c in enumerate(row)] for row in ROWS]
    return [HEADER, *rows]


def swap_marks(number):
    return f"{float(number):,}".translate(str.maketrans(",.", ".,"))


def dated(pattern):
    return text_of(changed({3}, lambda day: pattern.format(*day.split("-"))))


def zipped(members):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, contents in members.items():
            archive.writestr(name, contents)
    return out.getvalue()


def tarred(contents):
    out, member = io.BytesIO(), tarfile.TarInfo("folder/table.csv")
    member.size = len(contents)
    with tarfile.open(fileobj=out, mode="w:gz") as archive:
        archive.addfile(member, io.BytesIO(contents))
    return out.getvalue()


CLEAN, BODY = text_of([HEADER, *ROWS]), text_of(ROWS)
SAME = {
    "bom": CLEAN.encode("utf-8-sig"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "bars": text_of([HEADER, *ROWS], delimiter="|"),
    "spaces": text_of([HEADER, *ROWS], delimiter=" ", quoting=csv.QUOTE_ALL),
    "all quoted": text_of([HEADER, *ROWS], quoting=csv.QUOTE_ALL),
    "backslashes": text_of([HEADER, *ROWS], quoting=1, doublequote=False, escapechar="\\"),
    "decimal commas": text_of(changed({1, 2}, swap_marks), delimiter=";"),
    "decimal commas, no header": text_of(changed({1}, swap_marks)[1:], delimiter=";"),
    "quoted decimal commas": text_of(changed({1}, swap_marks)),
    "thousands": text_of(changed({2}, lambda n: f"{int(n):,}")),
    "currency": text_of(changed({1}, lambda n: re.sub(r"-(.*)", r"(\1)", n) + " €")),
    "units": text_of(changed({2}, lambda n: n + " g")),
    "padding": text_of(changed(range(6), lambda cell: f"  {cell}\u00a0")),
    "space before quotes": CLEAN.replace(',"', ', "'),
    "day first": dated("{2}/{1}/{0}"),
    "month first": dated("{1}/{2}/{0}"),
    "no header": BODY,
    "title": "Sales, by city\n\n,,,,,\n" + CLEAN,
    "title, no header": "Sales,,,,,\n" + BODY,
    "export details": "Exported,2024-01-31,,,,\nTarget,kind,,,,\n# by a program\n" + CLEAN,
    "column groups": "Where,Measures,,,,Outcome\n" + CLEAN,
    "units row": CLEAN.replace("kind\n", "kind\n,EUR,g,,,\n"),
    "separator line": "sep=;\n" + text_of([HEADER, *ROWS], delimiter=";"),
    "blank rows": CLEAN.replace("no\n", "no\n\n  \n,,,,,\n"),
    "trailing separators": text_of([[*row, ""] for row in [HEADER, *ROWS]]),
    "trailing separators below": text_of([HEADER, *([*row, ""] for row in ROWS)]),
    "totals": CLEAN + "Total,1,2,,,3\n",
    "totals with a label": CLEAN + f"Total,0,{sum(int(r[2]) for r in ROWS)},2024-01-01,,no\n",
    "totals above remarks": CLEAN + "Total,1,2,,,3\nAverage,1,2,,,3\n,,,,,\nSource: a survey\n",
    "a database's footer": CLEAN + "(30 rows)\n",
    "rules": CLEAN.replace("no\n", "no\n+----+\n") + "30 rows in set (0.00 sec)\n",
    "two files joined": text_of([HEADER, *ROWS[:9], HEADER, *ROWS[9:]]),
    "code fence": f"```csv\n{CLEAN}```\n",
    "spellings": CLEAN.replace("Köln", "KO\u0308LN", 1).replace("yes\n", "Yes.\n", 2),
    "gzip": gzip.compress(CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "tar": tarred(CLEAN.encode()),
    "zip": zipped({"README": "x", "a.csv": CLEAN, "__MACOSX/._a.csv": "x"}),
    "gzip in zip": zipped({"a.csv.gz": gzip.compress(CLEAN.encode())}),
}


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    path = tmp_path_factory.mktemp("tables") / "table.csv"

    def open_table(contents, label=None, **options):
        path.write_bytes(contents if isinstance(contents, bytes) else contents.encode())
        return TableDataset(path, label, disjoint=False, **options)

    return open_table


def matrix(table):
    return np.array([np.concatenate([table[i][0][0], table[i][1]]) for i in range(len(table))])


def test_the_clean_table_is_encoded_as_documented(load):
    table = load(CLEAN, "kind")
    kinds = ["category", "number", "number", "date", "category"]
    assert table.columns == dict(zip(HEADER, kinds, strict=False))
    assert table.arm_names == ["no", "yes"]
    days = np.array([row[3] for row in ROWS], "datetime64[D]")
    count = days.astype(float)
    season = 2 * np.pi * count / 365.2425
    notes = [*dict.fromkeys(row[4] for row in ROWS if row[4]), ""]
    expected = np.column_stack(
        [
            np.eye(3)[np.arange(30) % 3],
            [[float(row[1]), float(row[2])] for row in ROWS],
            count - count.mean(),
            np.eye(7)[[day.weekday() for day in days.tolist()]],
            np.sin(season),
            np.cos(season),
            [[row[4] == note for note in notes] for row in ROWS],
            [[row[5] == "no", row[5] == "yes"] for row in ROWS],
        ]
    )
    np.testing.assert_allclose(matrix(table), expected, rtol=1e-6, atol=1e-6)


@pytest.mark.parametrize("form", SAME)
def test_every_form_reads_as_the_clean_one(load, form):
    expected = matrix(load(CLEAN, "kind"))
    for label in [6] if "no header" in form else [6, "kind"]:
        np.testing.assert_array_equal(matrix(load(SAME[form], label)), expected)


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-be", "cp1252", "shift_jis", "windows-1250"])
def test_another_encoding_is_named_and_never_guessed(load, encoding):
    city = {"shift_jis": "東京", "windows-1250": "Łódź"}.get(encoding, "Köln")
    text = CLEAN.replace("São", "Sao").replace("Köln", city)
    with pytest.raises(ValueError, match=r"line [12]: .*encoding="):
        load(text.encode(encoding), "kind")
    table = load(text.encode(encoding), "kind", encoding=encoding)
    assert table.record(0)["city"] == city
    np.testing.assert_array_equal(matrix(table), matrix(load(CLEAN, "kind")))


@pytest.mark.parametrize("copies", [1, 40])
def test_a_last_row_that_only_starts_with_total_is_data(load, copies):
    rows = text_of([HEADER, *ROWS * copies])
    assert len(load(rows + "Total,5.5,3000,2024-01-01,,no\n", "kind")) == 30 * copies + 1
    mass = copies * sum(int(row[2]) for row in ROWS)
    assert len(load(rows + f"Total,5.5,{mass},2024-01-01,,no\n", "kind")) == 30 * copies


def test_a_header_whose_names_recur_below_is_found_by_the_label(load):
    table = load("c,d,y\n" + "c,d,y.\nb,d,x\nc,e,y\n" * 9, "y")
    assert (list(table.columns), len(table)) == (["c", "d"], 27)


CELLS = st.text("ab,;|\t\"' \n#\\é🐧", max_size=8).map(lambda cell: f"x{cell}x")


@settings(max_examples=150, deadline=None, derandomize=True, database=None)
@given(st.lists(st.lists(CELLS, min_size=2, max_size=2), min_size=4), st.sampled_from(",;\t|"))
def test_cells_come_back_as_the_csv_module_wrote_them(load, rows, separator):
    lines = [["p", "q", "y"], *([*row, i % 2] for i, row in enumerate(rows))]
    table = load(text_of(lines, delimiter=separator), "y", types={"p": "text", "q": "text"})
    assert [list(table.record(i).values()) for i in range(len(table))] == rows


@pytest.mark.parametrize(
    ("contents", "names"),
    [
        ("# a b y\n1 2 0\n3 4 1\n5 6 0\n", ["a", "b"]),
        ("# made today\n1 2 0\n3 4 1\n5 6 0\n", ["column 1", "column 2"]),
        ('"a" "y"\n"r1" 2 0\n"r2" 4 1\n"r3" 6 0\n', ["column 1", "a"]),
        ("a,a,y\n1,2,0\n3,4,1\n5,6,0\n", ["a", "a.1"]),
        ("0,1,2,y\n5,5,0,1\n3,4,1,2\n5,6,0,3\n", ["0", "1", "y"]),
        ("a\tb\ty\n1\t\t2\t0\n3\t4\t\t\t1\n5\t6\t0\n", ["a", "b"]),
        ("a | b | y\n--- | --- | ---\n1 | 2 | 0\n3 | 4 | 1\n5 | 6 | 0\n", ["a", "b"]),
        ("May sales\n1 2 0 7\n3 4 1 7\n5 6 0 7\n", ["column 1", "column 2", "column 4"]),
        ("p,,\np,1,0\nq,2,1\np,3,0\n", ["column 1", "column 2"]),
        ("May, 2024\na;b, mm;y\n1;2,5;0\n3;4,5;1\n5;6,5;0\n", ["a", "b, mm"]),
        ("1,5;2,5;0\n3,5;4,5;1\n5,5;6,5;0\n", ["column 1", "column 2"]),
    ],
)
def test_headers_of_other_programs(load, contents, names):
    table = load(contents, 3)
    assert (list(table.columns), len(table)) == (names, 3)


@pytest.mark.parametrize(
    ("contents", "cause", "remedy", "first"),
    [
        ("x;y\n1.250;a\n2.500;b\n", "line 2.*decimal=.point", {"decimal": "comma"}, 1250),
        ("x\ty\n1,250\ta\n2,500\tb\n", "line 2.*decimal=.comma", {"decimal": "comma"}, 1.25),
        ("x,y\n01/02/2024,a\n03/02/2024,b\n", "dates=.day_first", {"dates": "day_first"}, -1),
        ("2023,kind\n5,a\n7,b\n9,a\n4,b\n", "line 1.*header=True", {"header": True}, 5),
        ("x,y\n2,a\nabout 3,b\n4,a\n6,b\n", "line 3.*'about 3'", {"types": {"x": "number"}}, 2),
        ("x,y\n900,a\n1.2K,b\n40,a\n6,b\n", "line 3.*'1.2K'", {"missing": ["1.2K"]}, 900),
        ('x,y\n1.5,a\n"2,5",b\n3.5,a\n', "line 3.*'2,5'", {"types": {"x": "number"}}, 1.5),
        ('x,y\n4,"a\n5,b\n', "line 2.*never closed.*quote=.none", {"quote": "none"}, 4),
        ("x,y\n4,NA\n5,EU\n6,US\n", 'line 2.*not_missing="NA"', {"not_missing": "NA"}, 4),
        ("x,y\n4,NA\n5,EU\n6,US\n", 'line 2.* missing="NA"', {"missing": "NA"}, 5),
        ("x,y\n4,aB3x\n5,Ab3X\n6,aB3x\n", "'aB3x' and 'Ab3X'.*exact=True", {"exact": True}, 4),
        ("x~y\n4~a\n5~b\n", "one column.*separator=", {"separator": "~"}, 4),
        ("as of,9,May\n4,a\n5,b\n6,a\n", "line 2.*skip_lines", {"skip_lines": 1}, 4),
        (zipped({"a": "x,y\n3,a\n1,b", "b": "x,y\n4,a\n1,b"}), "member=", {"member": "b"}, 4),
    ],
)
def test_what_is_ambiguous_names_its_remedy(load, contents, cause, remedy, first):
    with pytest.raises(ValueError, match=cause):
        load(contents, 2)
    assert load(contents, 2, **remedy)[0][0][0, 0] == first


def column_of(cells, separator=",", beside="p"):
    rows = [[cell, beside, "ab"[i % 2]] for i, cell in enumerate(cells.split("|") * 5)]
    return text_of([["x", "other", "y"], *rows], delimiter=separator)


@pytest.mark.parametrize("separator", ",\t| ;")
@pytest.mark.parametrize(
    ("cells", "beside"),
    [
        ("1.250|980|2.400|15", "p"),
        ("1.250|980|2.400|15", "0.5"),
        ("1.250|-7|-2.417", "p"),
        ("1.250|0|2.400", "p"),
        ("1.250€|2.400€", "p"),
    ],
)
def test_points_that_may_group_thousands_are_refused(load, cells, beside, separator):
    contents = column_of(cells, separator, beside)
    with pytest.raises(ValueError, match=r"line 2: column 'x' has '1.250.*decimal=.comma"):
        load(contents, "y")
    for mark, first in [("comma", 1250), ("point", 1.25)]:
        assert load(contents, "y", decimal=mark, ignore="other")[0][0][0, 0] == first


@pytest.mark.parametrize("separator", ",\t| ")
@pytest.mark.parametrize(
    ("cells", "beside"),
    [
        ("1.250|0.731|12.000", "p"),
        ("1.250|3.731|12.000", "p"),
        ("1.250|980|2.4|15", "p"),
        ("1.253|0|2.417", "p"),
        ("1.333|2|3.667|4", "0.5"),
        ("1.250|-1|0|2.400", "0.5"),
    ],
)
def test_three_decimals_of_a_program_need_no_option(load, cells, beside, separator):
    table = load(column_of(cells, separator, beside), "y")
    np.testing.assert_array_equal(matrix(table)[:, 0], np.float32(cells.split("|") * 5))


def test_thirds_between_commas_need_no_option(load):
    assert matrix(load(column_of("1.333|2|3.667"), "y"))[0, 0] == np.float32(1.333)


def test_another_column_shows_that_points_group_thousands(load):
    table = load(column_of("1.250|980|2.400|15", "\t", "0,5"), "y")
    assert matrix(table)[:4, 0].tolist() == [1250, 980, 2400, 15]


def test_commas_that_look_grouped_outweigh_another_column(load):
    with pytest.raises(ValueError, match=r"line 2: column 'x' has '1,250'.*decimal=.point"):
        load(column_of("1,250|980|2,400|15", "\t", "1,3"), "y")


def test_rewards_are_held_against_those_of_the_other_arms(load):
    contents = "a\tb\n980\t1.250\n15\t2.400\n"
    with pytest.raises(ValueError, match=r"line 2: column 'b' has '1.250'.*decimal=.comma"):
        load(contents, rewards=["a", "b"])
    assert load(contents, rewards=["a", "b"], decimal="comma")[0][1].tolist() == [980, 1250]


def test_a_first_point_beyond_the_sampled_rows_is_doubted_too(load):
    rows = [[7 + i % 5] * 2047 + ["ab"[i % 2]] for i in range(300)]
    rows[298][0] = "1.250"
    with pytest.raises(ValueError, match=r"line 299: .*'1.250'.*decimal=.comma"):
        load(text_of(rows), 2048, header=False)
    rows[298][0] = "1.25"
    assert load(text_of(rows), 2048, header=False)[298][0][0, 0] == 1.25


@pytest.mark.parametrize("mark", "/.-")
def test_a_two_digit_year_in_front_is_not_taken_for_the_day(load, mark):
    expected = matrix(load(CLEAN, "kind"))
    year_first = dated(mark.join(["24", "{1}", "{2}"]))
    with pytest.raises(ValueError, match=r"line 2: column 'day'.*dates=.year_first"):
        load(year_first, "kind")
    np.testing.assert_array_equal(matrix(load(year_first, "kind", dates="year_first")), expected)
    day_first = dated(mark.join(["{2}", "{1}", "24"]))
    np.testing.assert_array_equal(matrix(load(day_first, "kind")), expected)


def test_first_days_of_months_keep_their_years(load):
    days = matrix(load(column_of("01.03.15|01.03.16|01.03.24"), "y"))[:, 0]
    assert days[1] - days[0] == pytest.approx(366)


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        ("", "is empty"),
        ("x,y\n", "no rows"),
        ("x,y\n1,a\n2,a\n", "every row's label is 'a'"),
        ('x,y\n"1\n",a\n\n2\n', "line 5: 1 cell, where the header has 2"),
        ("x,y\n1,a\n2,5,b\n3,a\n", "line 3: 3 cells.*needs quotes"),
        ('x,y\n1,"a\n2,"b\n3,c\n', "line 2: a quote opens here"),
        ("x,y\n" + "".join(f"1,{i}\n" for i in range(1100)), "line 1002.*max_arms"),
        (zipped({"[Content_Types].xml": "", "xl/workbook.xml": ""}), "workbook.*as CSV"),
        (zipped({"mimetype": "application/vnd.oasis.opendocument.spreadsheet"}), "workbook"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(500), "workbook"),
        (b"PAR1\x15\x04", "Parquet"),
        ('[{"x": 1, "y": 2},\n{"x": 2, "y": 3}]\n', "is JSON"),
        (bytes(range(256)) * 3, "not text"),
        (gzip.compress(CLEAN.encode())[:-30], "truncated"),
        ("," * 100_000 + "x", "limit of 100000 columns"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "bytes",
)
def test_bad_files_are_refused_with_the_cause(load, contents, cause):
    with pytest.raises(ValueError, match=cause):
        load(contents, 2)


@pytest.mark.parametrize("pack", [gzip.compress, lambda data: data])
@pytest.mark.parametrize("contain", [tarred, lambda data: zipped({"table": data})])
def test_members_larger_than_a_block(load, pack, contain):
    numbers = np.random.default_rng(0).random(20_000).astype(np.float32)
    lines = "x,y\n" + "".join(f"{x:.17g},{i % 2}\n" for i, x in enumerate(numbers))
    table = load(contain(pack(lines.encode())), "y")
    assert len(table) == len(numbers)
    assert [table[i][0][0, 0] for i in range(0, len(table), 97)] == list(numbers[::97])


def test_a_header_that_passes_for_data_is_caught_by_its_label(load):
    with pytest.raises(ValueError, match=r"only line 1 has the label '2024'.*header=True"):
        load("2023,2024\n5,0\n7,1\n9,0\n", 2)
    assert len(load("2023,2024\n5,0\n7,1\n9,0\n", 2, header=False)) == 4


TITLES = ["Sales, by city", "Report, 2024", "Buyers, north", "Survey; wave 2", "Sales,by,city"]
WORDS = ["north", "south", "red", "blue"]
COLUMNS = {
    "words": lambda rng: rng.choice(WORDS),
    "digits": lambda rng: str(rng.randrange(3)),
    "amounts": lambda rng: f"{rng.gauss(5, 9):.2f}",
    "codes": lambda rng: f"u{rng.randrange(10**6)}",
}


def test_a_title_that_holds_the_separator_never_becomes_a_row(load):
    """A narrow table under a title has its own rows and arms, or the options settle it."""
    rng, read = random.Random(0), 0
    for _ in range(300):
        kinds = rng.choices(list(COLUMNS), k=rng.choice([1, 1, 2]))
        kinds.append(rng.choice(["words", "digits"]))
        rows = [[COLUMNS[kind](rng) for kind in kinds] for _ in range(rng.choice([12, 40]))]
        header = [["name", "size", "kind"][-len(kinds) :]] * rng.randrange(2)
        title = rng.choice(TITLES) + rng.choice(["\n", "\n\n"])
        contents = title + text_of(header + rows, delimiter=rng.choice(",,;\t"))
        try:
            table, refusal = load(contents, len(kinds)), None
            read += 1
        except ValueError as error:
            table = load(contents, len(kinds), skip_lines=1, header=bool(header))
            refusal = str(error)
        assert refusal is None or "skip_lines=" in refusal, contents
        assert (len(table), set(table.arm_names)) == (len(rows), {r[-1] for r in rows}), contents
    assert read > 230


def test_a_title_gives_way_to_the_header_below(load):
    assert list(load("Sales, by city\nsize,kind\n1,a\n2,b\n4,a\n", 2).columns) == ["size"]
    assert list(load("Sales by city\nx\ty\tz\n1\t5\ta\n2\t3\tb\n", 3).columns) == ["x", "y"]
    assert "column 1" in load("Sales, by city,\n1,5,a\n2,3,b\n4,4,a\n", 3).columns


def test_endless_input_is_refused(load):
    blanks = gzip.compress((b" " * 4000 + b"\n") * 1000)
    with pytest.raises(ValueError, match="expands to over"):
        load(gzip.compress(CLEAN.encode()) + blanks * 2500, "kind")
    with pytest.raises(ValueError, match=r"line 3: longer than the limit"):
        load(b"x,y\n1,a\n" + b"z" * ((64 << 20) + 1) + b"\n", "y")


def test_too_many_features_are_refused(load):
    rows = [[i % 2, *[f"word{i} and more"] * 1025] for i in range(12)]
    with pytest.raises(ValueError, match="67174400 features; the limit is 67108864"):
        load(text_of(rows), 1, text_features=65536)


def test_libsvm_agrees_with_scikit_learn(load):
    files = pytest.importorskip("sklearn.datasets")
    rng = np.random.default_rng(0)
    X = rng.normal(size=(40, 9)) * (rng.random((40, 9)) < 0.3)
    y = rng.choice([-1, 2, 10], 40)
    for zero_based in [False, True]:
        out = io.BytesIO()
        files.dump_svmlight_file(X, y, out, zero_based=zero_based, comment="c", query_id=y + 1)
        table = load(out.getvalue())
        assert table.arm_names == ["-1", "2", "10"]
        expected = np.hstack([X, y[:, None] == [-1, 2, 10]]).astype(np.float32)
        np.testing.assert_array_equal(matrix(table), expected)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("1 2:x", "'2:x' is not INDEX:VALUE"),
        ("1 2:1 1:1 2:3", "index 2 occurs twice"),
        (f"1 {2**26}:1", "beyond the limit"),
        ("1,2 1:1 2:1", "one label is needed"),
    ],
)
def test_a_bad_libsvm_line_is_named(load, line, cause):
    with pytest.raises(ValueError, match=f"line 4: .*{cause}"):
        load(f"1 1:1\n2 2:1\n1 1:2\n{line}\n")
