"""Tables that are compressed, packed or piped: read whole, or refused."""

import bz2
import gzip
import io
import lzma
import subprocess
import tarfile
import unicodedata
import zipfile

import pytest

ROWS = 40
HALVES = [b"".join(b"%d,%c\n" % (i, 97 + i % 2) for i in range(ROWS // 2))] * 2
TABLE = b"".join(HALVES)
FLAGS = ["--label", 2, "--set", "header=false", "--policy", "random", "--seeds", 1]


def zstd(data):
    """One frame with one block, stored as it is (RFC 8878)."""
    return b"\x28\xb5\x2f\xfd\x00\x50" + (len(data) << 3 | 1).to_bytes(3, "little") + data


def zipped(members):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, contents in members.items():
            archive.writestr(name, contents)
    return out.getvalue()


def tarred(members):
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w") as archive:
        for name, contents in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(contents)
            archive.addfile(member, io.BytesIO(contents))
    return out.getvalue()


COMPRESSORS = {"gzip": gzip.compress, "bzip2": bz2.compress, "xz": lzma.compress, "zstd": zstd}
each_compressor = pytest.mark.parametrize("compress", COMPRESSORS.values(), ids=COMPRESSORS)
each_archive = pytest.mark.parametrize("pack", [zipped, tarred])


class Reader:
    """Gives the command some bytes as its table, in a file or through a pipe."""

    def __init__(self, cli, path, piped):
        self.cli, self.path, self.piped = cli, path, piped

    def _call(self, method, contents, flags):
        self.path.write_bytes(contents)
        if not self.piped:
            return method("run", self.path, *FLAGS, *flags)
        with subprocess.Popen(["cat", self.path], stdout=subprocess.PIPE) as cat:
            return method("run", "-", *FLAGS, *flags, stdin=cat.stdout)

    def rows(self, contents, *flags):
        return self._call(self.cli.json, contents, flags)["runs"][0]["rounds"]

    def refusal(self, contents, *flags):
        return self._call(self.cli.refusal, contents, flags)


@pytest.fixture(params=["file", "pipe"])
def read(request, cli, tmp_path):
    return Reader(cli, tmp_path / "table.dat", request.param == "pipe")


@each_compressor
def test_several_streams_are_read_whole_or_not_at_all(read, compress):
    first, second = map(compress, HALVES)
    assert read.rows(first + second) == ROWS
    for cut in [*range(1, 16), len(second) - 1]:
        assert "truncated or corrupt" in read.refusal(first + second[:cut]), cut
    assert "truncated or corrupt" in read.refusal(first + b"?" + second[1:])


@pytest.mark.parametrize("name", ["gzip", "bzip2", "xz"])
def test_zeros_may_pad_a_compressed_file_but_hide_nothing(read, name):
    padded = COMPRESSORS[name](TABLE) + bytes(200_000)
    assert read.rows(padded) == ROWS
    assert "truncated or corrupt" in read.refusal(padded + b"more")


@each_archive
@each_compressor
def test_compression_may_lie_around_an_archive_or_inside_it(read, pack, compress):
    first, second = map(compress, HALVES)
    assert read.rows(compress(pack({"a.csv": TABLE}))) == ROWS
    assert read.rows(pack({"a.csv": first + second})) == ROWS
    assert "a.csv is truncated or corrupt" in read.refusal(pack({"a.csv": first + second[:5]}))


@pytest.mark.parametrize("compress", [bytes, *COMPRESSORS.values()], ids=["plain", *COMPRESSORS])
def test_text_that_starts_like_a_zip_is_text(read, compress):
    table = b"".join(b"PK%04d,%c,%d\n" % (i, 97 + i % 2, i % 7) for i in range(ROWS))
    assert read.rows(compress(table)) == ROWS


def test_a_zip_is_known_by_any_real_signature(read):
    archive = zipped({"a.csv": TABLE})
    assert read.rows(b"PK00" + archive) == ROWS
    assert "truncated or corrupt" in read.refusal(archive[:60])
    assert "is empty" in read.refusal(zipped({}))


@each_archive
@pytest.mark.parametrize("form", ["NFC", "NFD"])
def test_members_keep_their_accents(read, pack, form):
    name = unicodedata.normalize(form, "données.csv")
    both = pack({name: TABLE, "東京.csv": HALVES[0]})
    message = unicodedata.normalize("NFC", read.refusal(both))
    assert all(word in message for word in ["données.csv is not alone", "東京.csv", "member="])
    assert read.rows(both, "--set", "member=données.csv") == ROWS
    assert read.rows(both, "--set", "member=東京.csv") == ROWS // 2
    assert read.rows(pack({name: TABLE, f"__MACOSX/._{name}": b"\0\5"})) == ROWS


WORKBOOK = zipped({"[Content_Types].xml": TABLE, "xl/worksheets/sheet1.xml": TABLE})


@pytest.mark.parametrize(
    ("contents", "kind"),
    [(b"PAR1\x15\x04", "Parquet"), (b"ARROW1\0\0", "Feather"), (WORKBOOK, "workbook")],
    ids=["parquet", "feather", "xlsx"],
)
def test_a_typed_file_must_be_given_itself(read, contents, kind):
    for packed in [gzip.compress(contents), zipped({"a": contents}), tarred({"a": contents})]:
        message = read.refusal(packed)
        assert kind in message
        assert "give the file itself, unpacked" in message


def test_no_part_of_a_workbook_is_a_table(read):
    assert "workbook" in read.refusal(gzip.compress(WORKBOOK), "--set", "member=sheet1.xml")
