// expectation.c: finds a file's expectations, line by line. A comment out of place becomes a check that fails.
#include "cli/testing/expectation.h"

#include "cli/system/memory.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

typedef enum { WORD_RUN, WORD_TEST, WORD_ERROR, WORD_EXPECT, WORD_FAILS, WORD_WHERE, WORD_COUNT } directive_word;

typedef struct {
    directive_word word;
    char *rest;
    bool follows_code;
} directive;

static bool find_directive(char *line, directive *out) {
    static const char *const starts[WORD_COUNT] = {
        "// run:", "// test:", "// error:", "// expect:", "// fails:", "// where:"};
    for (char *comment = strstr(line, "// "); comment; comment = strstr(comment + 1, "// ")) {
        for (directive_word word = 0; word < WORD_COUNT; word++) {
            if (strncmp(comment, starts[word], strlen(starts[word])) != 0) continue;
            char *rest = comment + strlen(starts[word]);
            *out = (directive){word, rest + (*rest == ' '), line + strspn(line, " \t") < comment};
            return true;
        }
    }
    return false;
}

// Takes one word as a shell would, with quotes and backslashes, and leaves it where it began. NULL if a quote is open.
static char *unquote_word(char *word) {
    char *from = word, *to = word, quote = 0;
    for (; *from && (quote || !isspace((unsigned char)*from)); from++) {
        bool escapes = *from == '\\' && from[1] && (!quote || (quote == '"' && strchr("\"\\", from[1])));
        if (escapes)
            *to++ = *++from;
        else if (*from == quote)
            quote = 0;
        else if (!quote && (*from == '"' || *from == '\''))
            quote = *from;
        else
            *to++ = *from;
    }
    char *next = *from ? from + 1 : from;
    *to = '\0';
    return quote ? NULL : next;
}

static void split_arguments(expectation *check, char *text) {
    while (text && *(text += strspn(text, " \t"))) {
        MEMORY_APPEND(check->arguments, check->argument_count, text);
        text = unquote_word(text);
    }
    if (!text) check->mistake = "a quote is not closed";
}

static expectation *start_check(expectation_list *list, expectation_kind kind, size_t line) {
    MEMORY_APPEND(list->items, list->count, (expectation){.kind = kind, .line = line});
    return &list->items[list->count - 1];
}

static expectation *current_check(expectation_list *list, size_t line) {
    if (list->count == 0 || list->items[list->count - 1].kind == EXPECT_ERROR)
        start_check(list, EXPECT_RUN, line)->mistake = "`// run:` or `// test:` must come before this";
    return &list->items[list->count - 1];
}

static void add_directive(expectation_list *list, directive found, size_t line) {
    expectation *check;
    switch (found.word) {
    case WORD_RUN: split_arguments(start_check(list, EXPECT_RUN, line), found.rest); break;
    case WORD_TEST: split_arguments(start_check(list, EXPECT_TEST, line), found.rest); break;
    case WORD_ERROR:
        check = start_check(list, EXPECT_ERROR, line);
        check->code = found.rest;
        check->on_this_line = found.follows_code;
        break;
    case WORD_EXPECT:
        check = current_check(list, line);
        MEMORY_APPEND(check->output, check->output_count, found.rest);
        break;
    case WORD_FAILS: current_check(list, line)->fails = found.rest; break;
    case WORD_WHERE:
        check = current_check(list, line);
        check->where = found.rest;
        if (!check->fails) check->mistake = "`// fails:` must come before `// where:`";
        break;
    case WORD_COUNT: break;
    }
}

// A line ends as it does for the compiler: at an LF, a CR, or both.
static char *take_line(char **text) {
    bool ends_in_both = strncmp(*text + strcspn(*text, "\r\n"), "\r\n", 2) == 0;
    char *line = strsep(text, "\r\n");
    if (ends_in_both) ++*text;
    return line;
}

static void trim_end(char *line) {
    for (size_t length = strlen(line); length > 0 && isspace((unsigned char)line[length - 1]);) line[--length] = '\0';
}

expectation_list expectation_parse(char *text) {
    static const char byte_order_mark[] = "\xEF\xBB\xBF";
    if (strncmp(text, byte_order_mark, strlen(byte_order_mark)) == 0) text += strlen(byte_order_mark);
    expectation_list list = {0};
    for (size_t number = 1; text; number++) {
        char *line = take_line(&text);
        trim_end(line);
        list.declares_tests |= strncmp(line, "test", 4) == 0 && isblank((unsigned char)line[4]);
        directive found;
        if (find_directive(line, &found)) add_directive(&list, found, number);
    }
    return list;
}

void expectation_free(expectation_list *list) {
    for (size_t i = 0; i < list->count; i++) {
        free(list->items[i].arguments);
        free(list->items[i].output);
    }
    free(list->items);
}

bool expectation_has(const expectation_list *list, expectation_kind kind) {
    for (size_t i = 0; i < list->count; i++)
        if (list->items[i].kind == kind) return true;
    return false;
}
