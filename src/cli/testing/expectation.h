// expectation.h: the comments by which a file says what isobit should make of it.
//
//     // run: ARGS       starts a check: `isobit run FILE ARGS`, from the file's folder
//     // test:           starts a check: `isobit test FILE`
//     // expect: TEXT    the check's next line of standard output
//     // fails: MESSAGE  it exits 1, and standard error has the line "runtime error: MESSAGE"
//     // where: TEXT     and the line after that contains TEXT
//     // error: CODE     `isobit check FILE` reports CODE; on this line, when the comment follows code
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef enum { EXPECT_RUN, EXPECT_TEST, EXPECT_ERROR } expectation_kind;

// Its strings point into the file's text.
typedef struct {
    expectation_kind kind;
    size_t line;
    const char *mistake; // what is wrong with the comments themselves, or NULL
    const char **arguments, **output;
    size_t argument_count, output_count;
    const char *fails, *where, *code;
    bool on_this_line;
} expectation;

typedef struct {
    expectation *items;
    size_t count;
    bool declares_tests; // a line starts with the word `test`
} expectation_list;

// Cuts `text` up in place.
expectation_list expectation_parse(char *text);
void expectation_free(expectation_list *list);
bool expectation_has(const expectation_list *list, expectation_kind kind);
