// driver.h: the little that differs between CUDA and OpenCL. A link is a device with one queue, which runs in order.
#pragma once

#include "backend/gpu/print/print.h"
#include "base/diag.h"
#include "lower/target.h"

typedef struct gpu_link gpu_link;
typedef struct gpu_signal gpu_signal;

typedef const char *gpu_fault; // the driver's name for it, or NULL for none
extern const char gpu_no_memory[];

enum { GPU_EMULATOR_STACK_BYTES = 64 << 20 }; // on which it keeps the arrays of a whole workgroup

typedef struct {
    lower_target target;
    const char *compiler; // all that a binary depends on, apart from its source
    const char *preamble; // of every source; may be NULL
    gpu_style style;
    size_t memory_bytes, most_table_bytes;
    bool divides_exactly, is_emulated;
} gpu_traits;

typedef struct {
    const void *bytes;
    size_t size;
} gpu_bytes;

typedef struct {
    const char *name;
    // NULL, with the reason recorded, if the machine lacks it. The link is closed with the arena.
    gpu_link *(*open)(arena *memory, gpu_traits *traits, diag_list *diags);

    // Gives a kernel, and in `binary`, unless that is not worth keeping, what load() can give it from again.
    void *(*compile)(gpu_link *, arena *scratch, const char *source, const gpu_entry *, gpu_bytes *binary, diag_list *);
    void *(*load)(gpu_link *, arena *scratch, gpu_bytes binary, const gpu_entry *); // NULL if it cannot
    void (*unload)(gpu_link *, void *kernel);
    gpu_fault (*launch)(gpu_link *, void *kernel, const gpu_entry *, uint32_t groups, const gpu_bytes *arguments,
                        size_t count);

    gpu_fault (*allocate)(gpu_link *, size_t bytes, void **memory);
    void (*release)(gpu_link *, void *memory);
    gpu_fault (*upload)(gpu_link *, void *to, const void *from, size_t bytes);
    gpu_fault (*download)(gpu_link *, void *to, void *from, size_t bytes);
    gpu_fault (*copy)(gpu_link *, void *to, void *from, size_t bytes); // only queued, unlike those two
    gpu_fault (*finish)(gpu_link *);

    // A signal holds a gpu_status that the host can reach while kernels run. It is released with the arena.
    gpu_fault (*signal_new)(gpu_link *, arena *memory, gpu_signal **signal, void **status);
    gpu_fault (*interrupt)(gpu_link *, gpu_signal *signal); // zeroes the status at once, ahead of the queue
    // Marks the end of the queue and, unless `status` is NULL, has the status fetched there.
    gpu_fault (*mark)(gpu_link *, gpu_signal *signal, const gpu_status **status);
    gpu_fault (*has_passed)(gpu_link *, gpu_signal *signal, bool *passed); // the last mark
    // Whether the launch with this ticket has ended, with the flag down. Only for a style that has receipts.
    bool (*has_receipt)(const gpu_signal *signal, uint32_t ticket);
} gpu_driver;

extern const gpu_driver gpu_cuda_driver, gpu_opencl_driver;

// Whether ISOBIT_GPU_LACKS names this capability, or `all`. Drivers then do without it, which tests the ways around it.
bool gpu_lacks(const char *capability);
// Fills a struct of function pointers from a library, which stays loaded. Returns the name that it lacks, or NULL.
const char *gpu_find_functions(void *library, const char *const *names, size_t count, void *functions);
