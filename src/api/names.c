// names.c: the refusal of a name that a program lacks.
#include "api/names.h"

enum { MOST_NAMES_LISTED = 12 };

bool api_refuse_name(api_call *call, const char *owner, const char *kind, const char *name, api_names known) {
    text_buffer offer = {.memory = api_scratch(call)};
    text_suggestion suggestion = {.wanted = name};
    VEC_EACH (each, known) text_suggest(&suggestion, *each);
    if (suggestion.best) {
        text_printf(&offer, "did you mean `%s`?", suggestion.best);
    } else {
        text_append(&offer, known.count ? "it has " : "it has none");
        for (size_t i = 0; i < MIN(known.count, MOST_NAMES_LISTED); i++)
            text_printf(&offer, "%s`%s`", i ? ", " : "", known.items[i]);
        if (known.count > MOST_NAMES_LISTED)
            text_printf(&offer, " and %zu more", (size_t)known.count - MOST_NAMES_LISTED);
    }
    return diag_fail(&call->diags, DIAG_ARGUMENT, "%s has no %s `%s`; %s", owner, kind, name, text_string(&offer));
}
