"""Transformations that `explain` does not mention must show in the code. Their cases check the bits and failures."""

import platform
import re
import shlex
from pathlib import Path

import pytest

CASES = Path(__file__).parents[1] / "cases" / "passes"

pytestmark = pytest.mark.skipif(
    platform.machine() != "x86_64" or "avx2" not in Path("/proc/cpuinfo").read_text(), reason="needs AVX2"
)


@pytest.fixture
def dump(isobit, monkeypatch):
    """Gives the dumped files of one kind, joined, for a case's first run."""

    def run(name, suffix, isa="avx2"):
        monkeypatch.setenv("ISOBIT_DUMP", ".")
        monkeypatch.setenv("ISOBIT_CPU_ISA", isa)
        arguments = re.search(r"^// run:(.*)", (CASES / name).read_text(), re.MULTILINE)[1]
        isobit("run", CASES / name, "--backend", "cpu", "--threads", 2, *shlex.split(arguments))
        return "".join(path.read_text() for path in Path().glob(f"*.{suffix}"))

    return run


def test_a_stencil_of_records_carries_its_window(dump):
    assert re.search(
        r"(%\d+) = phi <8 x i32>.*shufflevector <8 x i32> \1,", dump("sliding-window.esn", "ll"), re.DOTALL
    )


def test_a_transpose_is_copied_ahead_by_shuffles(dump):
    assert len(re.findall(r"= table\S*\[256\]", dump("rearranged.ssp", "key"))) == 2
    assert "insertelement <8 x i32> %" not in dump("rearranged.ssp", "ll")


def test_a_short_loop_has_a_copy_that_does_not_watch_the_flag(dump):
    code = dump("short-loops.ssp", "key")
    assert (len(re.findall(r"\bloop\b", code)), code.count("= least")) == (2, 1)


def test_a_short_loop_takes_its_weights_from_a_table_and_has_no_checks(dump):
    code = dump("short-loops.esn", "key")
    table = re.search(r"(@\d+) = shared\[2048\] f32", code)[1]
    short = re.search(rf"loop [^{{}}]*\{{([^{{}}]*load\S* {table} [^{{}}]*)\}}", code)[1]
    assert not re.search("fma|overflows|least", short)


def test_wraps_mirrors_and_float_shifts_are_guessed_to_be_whole_loads(dump):
    code = dump("guessed-choices.esn", "ll")
    assert len(re.findall(r"= load <8 x i32>, ptr \S+ align 1\n", code)) >= 7


def test_a_cut_window_first_runs_for_the_least_count(dump):
    assert "llvm.vector.reduce.smin" in dump("agreed-counts.esn", "ll")


def test_shared_work_stands_before_the_foreach(dump):
    before, inside = re.search(r"(.*?)foreach [^{]*\{([^}]*)", dump("hoisted-work.esn", "key"), re.DOTALL).groups()
    assert "sqrt" in before and "fma" not in inside


def test_an_inner_group_has_a_copy_without_masks(dump):
    code = dump("inner-groups.ssp", "key")
    assert re.search(r"foreach 0:i32 64:i32 [^{]*\{[^{}]*store @\d[^{}]*\}\s*\} else", code)


def test_atomics_are_folded_among_the_listing_and_cells_are_compared_narrow(dump):
    code = dump("narrow-conversions.ssp", "key")
    assert len(re.findall(r"^\s*accumulate", code, re.MULTILINE)) > 8
    floored = re.search(r"(%\d+):f32 = floor", code)[1]
    assert f":i32 = convert {floored}\n" in code
    assert f":i64 = convert {floored}\n" not in code


def test_rows_of_lanes_are_transposed_in_blocks(dump):
    assert re.search(r"alloca \[\d+ x <8 x i32>\]", dump("row-walks.esn", "ll"))


def test_a_row_of_stores_is_a_block_too(dump):
    assert re.search(r"alloca \[\d+ x <8 x i64>\]", dump("row-stores.ssp", "ll"))


def test_neighbouring_elements_become_records(dump):
    assert len(re.findall(r"buffer\S* f32\+0 f32\+4 f32\+8 /12", dump("joined-records.ssp", "key"))) == 2


def test_a_table_of_bytes_is_permuted(dump):
    assert "llvm.x86.avx2.permd" in dump("byte-table.esn", "ll")


def test_elements_in_order_test_an_address_before_they_clamp_it(dump):
    assert re.search(r"(%\d+) = icmp ult i32 .*\n\s*br i1 \1,", dump("tested-clamps.esn", "ll"))


def test_the_spans_of_a_row_count_from_its_start_and_only_its_leading_read_looks_ahead(dump):
    interior = re.search(r"foreach\.8 in row [^}]*\}", dump("leading-row.esn", "key"))[0]
    assert (interior.count("= load#1 "), interior.count("= load ")) == (1, 4)


def test_thin_rows_load_their_neighbours_under_masks(dump):
    code = dump("thin-rows.esn", "ll")
    assert len(re.findall(r"= call <8 x i32> @llvm.masked.load", code)) >= 4 + 3 + 4 + 4


def test_arms_that_read_a_neighbour_are_flattened_and_run_in_bytes(dump):
    assert "= load <32 x i8>" in dump("flattened-neighbours.esn", "ll")


def test_gathers_by_a_list_run_in_scalars(dump):
    assert re.search(r"fcmp ueq double .*\n\s*br i1", dump("listed-gathers.esn", "ll"))


def test_only_channels_that_are_treated_alike_run_as_scalars(dump):
    assert len(re.findall(r"buffer\S* u8\+0 /1\n", dump("split-records.esn", "key"))) == 2 + 1


def test_a_halved_position_is_a_fixed_shuffle(dump):
    assert "<i32 0, i32 0, i32 1, i32 1, i32 2, i32 2, i32 3, i32 3>" in dump("halved-positions.esn", "ll")


def test_products_of_longs_are_checked_behind_a_test_of_their_factors(dump):
    assert re.search(r"icmp ugt <8 x i64> \S+ <i64 4294967295,", dump("narrow-factors.esn", "ll"))


def test_folds_run_along_their_rows_and_a_sum_of_bytes_has_no_check(dump):
    functions = dump("row-folds.esn", "key").split("function")
    folds = [code for code in functions if "loop.3" in code]
    assert len(folds) == 4
    assert sum("add_overflows" in code for code in folds) == 1
    assert "<i32 4, i32 5, i32 6, i32 7, i32 poison" in dump("row-folds.esn", "ll")


def test_a_grid_kernel_folds_along_its_rows_too(dump):
    assert (
        dump("row-folds.ssp", "ll").count("<i32 4, i32 5, i32 6, i32 7, i32 poison") == 2 + 1
    )  # a sum with its weight, and a count


def test_neighbouring_bytes_of_a_row_are_loaded_as_words(dump):
    assert re.search(r"= load <4 x i32>, ptr \S+ align 1\n", dump("row-runs.esn", "ll"))


def test_a_row_is_filled_along_itself_and_a_shared_sum_is_folded(dump):
    assert dump("row-fills.ssp", "key").count("loop.3") == 2 + 1  # a short loop has a copy without checks
    assert not re.search("masked.(gather|scatter)|alloca", dump("row-fills.ssp", "ll"))


def test_stores_down_a_column_are_transposed(dump):
    assert dump("turned-rows.ssp", "ll").count("call void @llvm.masked.scatter") <= 3  # for the rows that are left over


@pytest.mark.skipif("avx512bw" not in Path("/proc/cpuinfo").read_text(), reason="needs AVX-512")
def test_the_mask_of_a_span_has_a_length_that_llvm_keeps_whole(dump):
    lengths = set(re.findall(r"llvm.masked.load.v(\d+)i8", dump("masked-spans.esn", "ll", "avx512")))
    assert lengths == {"256"}
