// Source files, and the text of errors in them.
#include "base/diag.h"
#include "scratch_folder.h"

#include <setjmp.h>
#include <string.h>

#include <cmocka.h>

static diag_list diags;

// The place of the last `marker` in a file of this text.
static source_span place_of(arena *memory, const char *text, char marker) {
    const source_file *file = source_from_text(memory, "a.ent", text, strlen(text), &diags);
    return (source_span){file, (uint32_t)(strrchr(file->text, marker) - file->text), 1};
}

static void expect(diag_kind kind, const char *text) {
    assert_string_equal(diag_text(&diags), text);
    assert_int_equal(diags.kind, kind);
    diag_clear(&diags);
}

static void an_error_shows_its_line_hint_and_note(void **state) {
    source_span plus = place_of(*state, "let a;\n  a + b\n", '+');
    assert_false(diag_error(&diags, plus, "E_TYPE", "%d operands", 2));
    diag_note(&diags, (source_span){plus.file, 4, 1}, "defined here");
    diag_hint(&diags, "write %s", "float(b)");
    expect(DIAG_COMPILE, "a.ent:2:5: error[E_TYPE]: 2 operands\n"
                         "    2 |   a + b\n"
                         "      |     ^ write float(b)\n"
                         "a.ent:1:5: note: defined here\n"
                         "    1 | let a;\n"
                         "      |     ^");
}

static void the_caret_follows_tabs_and_odd_characters(void **state) {
    diag_error(&diags, place_of(*state, "\té漢\x1b\xe9\t+", '+'), "E", "m");
    expect(DIAG_COMPILE, "a.ent:1:7: error[E]: m\n"
                         "    1 |     é漢\uFFFD\uFFFD   +\n"
                         "      |             ^");
}

static void a_long_line_is_clipped_around_the_caret(void **state) {
    diag_error(&diags, place_of(*state, text_format(*state, "%5000c%5000c", '+', ';'), '+'), "E", "m");
    expect(DIAG_COMPILE,
           text_format(*state, "a.ent:1:5000: error[E]: m\n    1 | ...%121c%79s...\n      | %124c", '+', "", '^'));
}

static void repeats_are_shown_once_and_a_flood_is_cut(void **state) {
    source_span place = place_of(*state, text_format(*state, "%1000c", ';'), ';');
    for (int round = 0; round < 2; round++) {
        diag_error(&diags, (source_span){place.file, 0, 1}, "E", "m");
        diag_hint(&diags, "hint");
    }
    assert_int_equal(diags.count, 2);
    assert_string_equal(strchr(diag_text(&diags), '^'), "^ hint");
    for (place.offset = 1; place.offset < 1000; place.offset++) diag_error(&diags, place, "E", "m");
    assert_string_equal(strrchr(diag_text(&diags), '^'), "^\nand 900 more errors");
    diag_clear(&diags);
}

static void lists_join_in_order(void **state) {
    source_span place = place_of(*state, "+", '+');
    diag_list other = {0};
    diag_fail(&other, DIAG_RUN, "overflow");
    diag_move(&diags, &other);
    diag_error(&diags, place, "E", "m");
    diag_error(&other, place, "E", "m");
    diag_fail(&other, DIAG_FILE, "no file");
    diag_out_of_memory(&other, 12);
    diag_move(&diags, &other);
    assert_int_equal(other.count, 0);
    assert_string_equal(diag_text(&other), "");
    assert_int_equal(diags.count, 5);
    expect(DIAG_RUN, "runtime error: overflow\na.ent:1:1: error[E]: m\n    1 | +\n      | ^\nerror: no file\n"
                     "error: out of memory: cannot get 12 bytes");
}

static const source_file *read_saved(arena *memory, const char *bytes, size_t size) {
    FILE *file = fopen("a.ent", "w");
    fwrite(bytes, 1, size, file);
    fclose(file);
    return source_read(memory, "a.ent", (source_span){0}, &diags);
}
#define READ_SAVED(memory, literal) read_saved(memory, literal, sizeof(literal) - 1)

static void marks_and_line_ends_are_normalised(void **state) {
    const source_file *file = READ_SAVED(*state, "\xef\xbb\xbfx\r\ny\rz\n\r");
    assert_string_equal(file->text, "x\ny\nz\n\n");
    assert_int_equal(file->length, 7);
    assert_string_equal(READ_SAVED(*state, "")->text, "");
}

static void what_is_not_source_is_refused_by_name(void **state) {
    assert_null(source_read(*state, ".", (source_span){0}, &diags));
    expect(DIAG_FILE, "error: cannot read .: it is a folder");
    assert_null(source_read(*state, "b.ent", place_of(*state, "use", 'u'), &diags));
    expect(DIAG_COMPILE,
           "a.ent:1:1: error[E_NAME]: cannot read b.ent: No such file or directory\n    1 | use\n      | ^");
    assert_null(READ_SAVED(*state, "\xff\xfex\0"));
    expect(DIAG_COMPILE, "a.ent:1:1: error[E_SYNTAX]: the file is UTF-16 text; save it as UTF-8");
    assert_null(READ_SAVED(*state, "\0x\0y"));
    expect(DIAG_COMPILE, "a.ent:1:1: error[E_SYNTAX]: the file is UTF-16 text; save it as UTF-8");
    assert_null(READ_SAVED(*state, "xy\0z"));
    expect(DIAG_COMPILE, "a.ent:1:3: error[E_SYNTAX]: the file has a NUL byte here, so it is not source text\n"
                         "    1 | xy\n      |   ^");
}

static void the_size_limit_is_exact(void **state) {
    char *blanks = memset(NEW_ARRAY(*state, char, SOURCE_MAX_BYTES + 1), ' ', SOURCE_MAX_BYTES + 1);
    assert_int_equal(read_saved(*state, blanks, SOURCE_MAX_BYTES)->length, SOURCE_MAX_BYTES);
    assert_null(read_saved(*state, blanks, SOURCE_MAX_BYTES + 1));
    expect(DIAG_COMPILE, "a.ent:1:1: error[E_LIMIT]: the file is over the limit of 16 MiB for a source file");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(an_error_shows_its_line_hint_and_note),
        SCRATCH_TEST(the_caret_follows_tabs_and_odd_characters),
        SCRATCH_TEST(a_long_line_is_clipped_around_the_caret),
        SCRATCH_TEST(repeats_are_shown_once_and_a_flood_is_cut),
        SCRATCH_TEST(lists_join_in_order),
        SCRATCH_TEST(marks_and_line_ends_are_normalised),
        SCRATCH_TEST(what_is_not_source_is_refused_by_name),
        SCRATCH_TEST(the_size_limit_is_exact),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
