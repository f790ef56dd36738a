
// ---- Calling a grid kernel on the caller's memory ----

typedef struct {
    const char *name;
    size_t item_bytes;
    bool is_written;
} slice;

static bool check_slices(report *out, const kernel *code, const slice *slices, u8 *const *data, const size_t *length) {
    for (int b = 0; b < code->port_count; b++) {
        if (length[b] && !data[b]) return say(out, "argument `%s` of `%s` is NULL", slices[b].name, code->name);
        for (int a = 0; a < b; a++) {
            uintptr_t first = (uintptr_t)data[a], second = (uintptr_t)data[b];
            if (length[a] && length[b] && (slices[a].is_written || slices[b].is_written)
                && first < second + length[b] * slices[b].item_bytes
                && second < first + length[a] * slices[a].item_bytes)
                return say(out, FAILURE_OF_OVERLAP, slices[a].name, slices[b].name, code->name,
                           slices[slices[a].is_written ? a : b].name);
        }
    }
    return true;
}

static bool call_on_slices(const kernel *code, scalar *scalars, const slice *slices, u8 *const *data,
                           const size_t *length, char *error) {
    report out = {.text = error};
    if (error) *error = 0;
    if (!check_slices(&out, code, slices, data, length)) return false;
    for (int i = 0; i < code->port_count; i++) set_sides(code, scalars, i, (i64[]){(i64)length[i], 1, 1});
    fenv_t callers;
    bool ok =
        enter_exact_mode(&out, &callers) && find_threads(&out, code, scalars) && run_job(&out, code, scalars, data);
    fesetenv(&callers);
    return ok;
}
