import struct
import zlib
from pathlib import Path

import mmh3
import polars as pl
import pytest
from commands import run

from mrpatterns import BloomBuild, BloomFilter, DataError
from mrpatterns.bloom_build import parts as bloom_parts

# Every later release must open these files, so they are never made again.
VERSION_1 = Path(__file__).parent / "fixtures/version-1.bloom"
VERSION_2 = Path(__file__).parent / "fixtures/version-2.bloom"
ITS_KEYS = [*map(str, range(1000)), "Zoë", "三国", "a\tb"]


@pytest.mark.parametrize("file", [VERSION_1, VERSION_2], ids=["1", "2"])
def test_every_version_still_opens(file):
    bloom = BloomFilter.load(file)
    assert bloom.to_bytes() == file.read_bytes()
    assert bloom.contains_many(ITS_KEYS).all()
    assert bloom.contains_many(range(1000, 11_000)).mean() < 0.012


def test_version_1_is_as_documented():
    file = VERSION_1.read_bytes()
    magic, version, hashes, size, capacity, rate = struct.unpack_from("<8sHHQQd", file)
    assert (magic, version, hashes, capacity, rate) == (b"\x89MRBLOOM", 1, 7, 1003, 0.01)
    halves = (mmh3.hash64(key, signed=False) for key in ITS_KEYS)
    places = {(a + probe * b) % 2**64 % size for a, b in halves for probe in range(hashes)}
    assert file[36:-4] == sum(1 << place for place in places).to_bytes(size // 8, "little")
    assert file[-4:] == zlib.crc32(file[:-4]).to_bytes(4, "little")


def finalized(number):
    for factor in (0xFF51AFD7ED558CCD, 0xC4CEB9FE1A85EC53):
        number = (number ^ number >> 33) * factor % 2**64
    return number ^ number >> 33


def test_version_2_is_as_documented():
    file = VERSION_2.read_bytes()
    magic, version, hashes, size, *rest = struct.unpack_from("<8sHHQQdI", file)
    assert (magic, version, hashes, rest) == (b"\x89MRBLOOM", 2, 7, [1003, 0.01, 1])
    halves = (mmh3.hash64(key, signed=False) for key in ITS_KEYS)
    places = {finalized((a + i * (b | 1)) % 2**64) % size for a, b in halves for i in range(hashes)}
    assert file[40:-4] == sum(1 << place for place in places).to_bytes(size // 8, "little")
    assert file[-4:] == zlib.crc32(file[:-4]).to_bytes(4, "little")


def test_version_1_answers_as_it_did():
    file = VERSION_1.read_bytes()
    bits, size = int.from_bytes(file[36:-4], "little"), 8 * (len(file) - 40)
    others = list(map(str, range(1000, 6000)))
    halves = (mmh3.hash64(key, signed=False) for key in others)
    passing = [all(bits >> (a + i * b) % 2**64 % size & 1 for i in range(7)) for a, b in halves]
    assert any(passing)
    assert BloomFilter.load(VERSION_1).contains_many(others).tolist() == passing


@pytest.mark.parametrize("rate", [0.1, 1e-3, 1e-5, 1e-7])
@pytest.mark.parametrize("keys", [1, 20, 100, 5000])
def test_a_small_filter_holds_its_rate(keys, rate):
    bloom, others = BloomFilter(keys, rate), pl.int_range(-500_000, 0, eager=True)
    bloom.add_many(range(keys))
    expected = rate * len(others)
    assert bloom.contains_many(others).sum() <= expected + 4 * expected**0.5 + 1


def test_a_filter_knows_how_many_columns_its_key_has(write):
    path = write("a.csv", "a,b\n1,x\n2,y\n")
    run("bloom_build", path, "--key", "a,b", "--save", "f")
    assert run("bloom", path, "--key", "a,b", "--filter", "f").lines == ["a,b", "1,x", "2,y"]
    refused = run("bloom", path, "--key", "a", "--filter", "f")
    assert (refused.status, "2 columns" in refused.err) == (2, True)


@pytest.mark.parametrize("segment", [1024, bloom_parts.SEGMENT])
def test_the_job_builds_that_same_file_from_parts(write, monkeypatch, segment):
    monkeypatch.setattr(bloom_parts, "SEGMENT", segment)
    path = write("keys.txt", "\n".join(ITS_KEYS * 5))
    [report] = BloomBuild.collect(path, save="f", format="text", memory="64K").to_dicts()
    assert Path("f").read_bytes() == VERSION_2.read_bytes()
    size, error = VERSION_2.stat().st_size - 44, pytest.approx(0.009, rel=0.1)
    assert report == {"keys": 1003, "bytes": size, "expected_error": error}


@pytest.mark.parametrize("rate", [0.01, 0.001])
def test_error_rate_for_a_million_sequential_ids(rate):
    bloom, ids = BloomFilter(1_000_000, rate), pl.int_range(1_000_000, eager=True)
    bloom.add_many(ids)
    assert bloom.contains_many(ids).all()
    assert bloom.contains_many(ids + 1_000_000).mean() < 1.2 * rate


@pytest.mark.parametrize("rate", [0.01, 0.001])
def test_error_rate_for_words(data, rate):
    words = pl.Series(sorted(set((data / "text/pride-and-prejudice.txt").read_text().split())))
    others = pl.concat([words + letter for letter in "abcdefghijklmnopqrstuvwxyz"]).unique()
    bloom = BloomFilter(len(words), rate)
    bloom.add_many(words)
    assert bloom.contains_many(words).all()
    assert bloom.contains_many(others.filter(~others.is_in(words.to_list()))).mean() < 1.2 * rate


def test_the_class(tmp_path):
    first, second = BloomFilter(10), BloomFilter(10)
    first.add(7)
    second.add_many(["ada", None, "", 10**30, 1.5])
    (first | second).save(tmp_path / "f")
    both = BloomFilter.load(tmp_path / "f")
    assert both.contains_many(["7", "ada", "", str(10**30), "1.5"]).all()
    assert [key in both for key in (7, "007", None)] == [True, False, False]
    assert "ada" not in first
    assert both.contains_many([]).tolist() == []
    with pytest.raises(ValueError, match="same capacity"):
        first | BloomFilter(10_000)
    with pytest.raises(ValueError, match="between 0 and 1"):
        BloomFilter(10, 1)


@pytest.mark.parametrize("path", [VERSION_1, VERSION_2], ids=["1", "2"])
def test_any_damage_is_refused(path):
    file = path.read_bytes()
    flipped = [file[:n] + bytes([file[n] ^ 1]) + file[n + 1 :] for n in range(len(file))]
    for damaged in [*flipped, *(file[:n] for n in range(len(file))), file + b"\n"]:
        with pytest.raises(DataError, match=r"damaged|not a Bloom filter"):
            BloomFilter.from_bytes(damaged)


def test_a_later_version_is_named():
    body = VERSION_1.read_bytes()[:-4].replace(b"BLOOM\x01", b"BLOOM\x03", 1)
    with pytest.raises(DataError, match="version 3"):
        BloomFilter.from_bytes(body + zlib.crc32(body).to_bytes(4, "little"))


@pytest.mark.parametrize("text", ["", "id,x\n", "id,x\n,1\n"])
def test_no_keys(write, text):
    assert BloomBuild.collect(write("a.csv", text), key="id", save="f")["keys"].item() == 0
    assert not BloomFilter.load("f").bits.any()


def test_capacity_counts_distinct_keys(write):
    path = write("k", "a\nb\na\nc\n")
    refused = run("bloom_build", path, "--save", "f", "--capacity", 2)
    assert (refused.status, Path("f").exists()) == (1, False)
    assert "3 distinct keys, more than --capacity 2" in refused.err
    for capacity in (3, 5000):
        run("bloom_build", path, "--save", "f", "--capacity", capacity)
        assert BloomFilter.load("f").capacity == capacity


def test_a_filter_larger_than_memory_is_refused(write):
    result = run("bloom_build", write("k", "a\n"), "--save", "f", "--capacity", 10**15)
    assert result.status == 1
    assert "more than --memory" in result.err


def test_writes_nothing_that_it_should_not(write):
    path = write("k", "a\n")
    assert "with --save" in run("bloom_build", path).err
    assert "left alone" in run("bloom_build", path, "--save", path).err
    assert run("bloom_build", path, "--save", "f", "--explain").status == 0
    assert {file.name: file.read_text() for file in Path().iterdir()} == {"k": "a\n"}
