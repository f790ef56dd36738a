// diag.c: keeps errors as text, so that they outlive their sources. No reporter leaves through a memory_guard(): each
// change runs under its own, and one that is cut short leaves the earlier errors and the message of last resort.
#include "base/diag.h"

#include "base/excerpt.h"
#include "base/table.h"
#include "base/vec.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_SHOWN = 100, FOOTER_BYTES = 128 };

typedef struct {
    const char *identity;    // its code and place; NULL for an error with no place
    text_buffer text, notes; // `text` ends at the caret, where a hint goes
} message;

typedef struct diag_store {
    arena *memory;
    VEC(message *) shown;
    size_t left_out;
    table identities;
    text_buffer identity; // of the error being added
    message *latest;      // what hints and notes add to; NULL if that error is not shown
    text_buffer text;     // the messages, with room after their end for the footer
} diag_store;

// One change to a list.
typedef struct {
    diag_list *diags;
    diag_kind kind;
    source_span where;
    const char *code, *format;
    va_list arguments;
    const diag_store *from;
} report;

static void write_footer(diag_list *diags) {
    diag_store *store = diags->store;
    if (!store || !store->text.length) return;
    char *footer = store->text.data + store->text.length;
    int length = 0;
    if (store->left_out)
        length =
            snprintf(footer, FOOTER_BYTES, "\nand %zu more error%s", store->left_out, store->left_out > 1 ? "s" : "");
    snprintf(footer + length, FOOTER_BYTES - (size_t)length, "%s%s", *diags->last_resort ? "\n" : "",
             diags->last_resort);
}

static void join_messages(diag_store *store) {
    size_t size = FOOTER_BYTES;
    VEC_EACH (each, store->shown) size += (*each)->text.length + (*each)->notes.length + 1;
    text_reserve(&store->text, size - store->text.length); // all at once, so that a failure changes nothing
    store->text.length = 0;
    VEC_EACH (each, store->shown) {
        if (store->text.length) text_append(&store->text, "\n");
        text_append(&store->text, text_string(&(*each)->text));
        text_append(&store->text, text_string(&(*each)->notes));
    }
}

static void set_last_resort(diag_list *diags, size_t bytes) {
    if (*diags->last_resort) return;
    snprintf(diags->last_resort, sizeof diags->last_resort, "error: out of memory: cannot get %zu bytes", bytes);
}

static void count_errors(diag_list *diags, diag_kind kind, size_t count) {
    if (!diags->count) diags->kind = kind;
    diags->count += count;
}

static void apply(void (*change)(void *), report *self) {
    if (!self->diags->store) self->diags->store = calloc(1, sizeof(diag_store));
    size_t refused = self->diags->store ? memory_guard(change, self) : sizeof(diag_store);
    if (refused) set_last_resort(self->diags, refused);
    write_footer(self->diags);
}

// Begins an error. Returns its empty message, or NULL if it is a repeat or one too many.
static message *begin_message(diag_store *store, const char *identity) {
    store->latest = NULL;
    void **seen = identity ? table_slot(store->memory, &store->identities, identity, strlen(identity)) : NULL;
    if (seen && *seen) return NULL;
    if (seen) *seen = store;
    if (store->shown.count == MOST_SHOWN) {
        store->left_out++;
        return NULL;
    }
    message *fresh = NEW(store->memory, message);
    fresh->identity = identity ? text_copy(store->memory, identity, strlen(identity)) : NULL;
    fresh->text.memory = fresh->notes.memory = store->memory;
    return fresh;
}

static void show_message(diag_store *store, message *finished) {
    VEC_PUSH(store->memory, &store->shown, finished);
    store->latest = finished;
    join_messages(store);
}

static diag_store *open_store(diag_list *diags) {
    diag_store *store = diags->store;
    if (!store->memory) store->text.memory = store->identity.memory = store->memory = arena_new(NULL);
    return store;
}

// "FILE:LINE:COLUMN: label: message" and the excerpt, or as much of that as there is a place for.
static void append_located(text_buffer *out, const char *label, report *self) {
    const source_file *file = self->where.file;
    source_position position = source_locate(self->where);
    if (file) text_printf(out, "%s:%zu:%zu: ", file->path, position.line, position.column);
    text_append(out, label);
    if (self->code) text_printf(out, "[%s]", self->code);
    text_append(out, ": ");
    text_vprintf(out, self->format, self->arguments);
    if (file && file->length) excerpt_append(out, self->where, position.line);
}

static void add_error(void *context) {
    report *self = context;
    diag_store *store = open_store(self->diags);
    const source_file *file = self->where.file;
    store->identity.length = 0;
    if (file) text_printf(&store->identity, "%s %u %s", self->code, self->where.offset, file->path);
    message *fresh = begin_message(store, file ? store->identity.data : NULL);
    if (!fresh) return;
    append_located(&fresh->text, self->kind == DIAG_RUN ? "runtime error" : "error", self);
    show_message(store, fresh);
}

static void add_hint(void *context) {
    report *self = context;
    diag_store *store = self->diags->store;
    if (!store->latest) return;
    text_buffer *text = &store->latest->text;
    text_append(text, text->data[text->length - 1] == '^' ? " " : "; ");
    text_vprintf(text, self->format, self->arguments);
    join_messages(store);
}

static void add_note(void *context) {
    report *self = context;
    diag_store *store = self->diags->store;
    if (!store->latest) return;
    text_append(&store->latest->notes, "\n");
    append_located(&store->latest->notes, "note", self);
    join_messages(store);
}

static void add_all(void *context) {
    report *self = context;
    diag_store *store = open_store(self->diags);
    VEC_EACH (each, self->from->shown) {
        message *copy = begin_message(store, (*each)->identity);
        if (!copy) continue;
        text_append(&copy->text, text_string(&(*each)->text));
        text_append(&copy->notes, text_string(&(*each)->notes));
        show_message(store, copy);
    }
    store->left_out += self->from->left_out;
    if (!self->from->latest) store->latest = NULL;
}

// Applies a change whose text is the calling function's `format` and the arguments after it.
#define APPLY_FORMATTED(change, ...)                   \
    do {                                               \
        report self = {.format = format, __VA_ARGS__}; \
        va_start(self.arguments, format);              \
        apply(change, &self);                          \
        va_end(self.arguments);                        \
    } while (0)

bool diag_error(diag_list *diags, source_span where, const char *code, const char *format, ...) {
    count_errors(diags, DIAG_COMPILE, 1);
    APPLY_FORMATTED(add_error, .diags = diags, .where = where, .code = code);
    return false;
}

bool diag_hint(diag_list *diags, const char *format, ...) {
    APPLY_FORMATTED(add_hint, .diags = diags);
    return false;
}

bool diag_suggest(diag_list *diags, const text_suggestion *near) {
    return near->best && diag_hint(diags, "did you mean `%s`?", near->best);
}

bool diag_note(diag_list *diags, source_span where, const char *format, ...) {
    APPLY_FORMATTED(add_note, .diags = diags, .where = where);
    return false;
}

bool diag_fail(diag_list *diags, diag_kind kind, const char *format, ...) {
    count_errors(diags, kind, 1);
    APPLY_FORMATTED(add_error, .diags = diags, .kind = kind);
    return false;
}

bool diag_out_of_memory(diag_list *diags, size_t bytes) {
    count_errors(diags, DIAG_MEMORY, 1);
    set_last_resort(diags, bytes);
    write_footer(diags);
    return false;
}

typedef struct {
    bool (*body)(void *);
    void *context;
    bool result;
} guarded_call;

static void run_guarded(void *context) {
    guarded_call *call = context;
    call->result = call->body(call->context);
}

bool diag_guard(diag_list *diags, bool (*body)(void *), void *context) {
    guarded_call call = {body, context, false};
    size_t refused = memory_guard(run_guarded, &call);
    return refused ? diag_out_of_memory(diags, refused) : call.result;
}

bool diag_wants_hints(const diag_list *diags) { return diags->count <= MOST_SHOWN; }

bool diag_is_full(const diag_list *diags) { return diags->store && diags->store->left_out; }

void diag_move(diag_list *to, diag_list *from) {
    if (!to->count) {
        diag_clear(to);
        *to = *from;
        *from = (diag_list){0};
        return;
    }
    count_errors(to, from->kind, from->count);
    if (!*to->last_resort) memcpy(to->last_resort, from->last_resort, sizeof to->last_resort);
    if (from->store) apply(add_all, &(report){.diags = to, .from = from->store});
    write_footer(to);
    diag_clear(from);
}

const char *diag_text(const diag_list *diags) {
    return diags->store && diags->store->text.length ? diags->store->text.data : diags->last_resort;
}

void diag_clear(diag_list *diags) {
    if (diags->store) arena_free(diags->store->memory);
    free(diags->store);
    *diags = (diag_list){0};
}
