// isobit.h: data-parallel kernels that give the same bits, and the same first error, on every back end.
//
//     isobit_context *context;
//     isobit_scene *scene = NULL;
//     isobit_field *result = NULL;
//     if (isobit_context_new(NULL, 0, &context) || isobit_scene_new(context, "grade.esn", NULL, &scene)
//         || isobit_scene_bind(scene, "photo", pixels, (isobit_extent){width, height, 1}, NULL)
//         || isobit_scene_run(scene) || isobit_scene_result(scene, "result", &result))
//         fprintf(stderr, "%s\n", isobit_error(context));
//
// Errors. A call that can fail returns a status, which is 0 for success, and leaves its message on the context. A
// handle that it should have given is then NULL. The library never prints, exits or aborts on bad input.
// Handles. They may be freed in any order, and freeing NULL does nothing. Strings and arrays that are passed in are not
// kept, unless the call says that it borrows them.
// Threads. A scene or a module serves one thread at a time; contexts and fields serve any number. Callbacks run on the
// calling thread and must not use the handle that called them. A forked child can go on using the CPU.
// Floats. Results do not depend on the caller's floating-point mode, which every call restores.
#ifndef ISOBIT_H
#define ISOBIT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

#define ISOBIT_VERSION "0.1.0"
// The version of the library that is loaded.
const char *isobit_version(void);

// ---- Contexts and errors ----

typedef enum {
    ISOBIT_OK,
    ISOBIT_ERROR_COMPILE,  // a refused program
    ISOBIT_ERROR_RUN,      // a failure or a trap; the message starts with "runtime error: "
    ISOBIT_ERROR_ARGUMENT, // the caller's names, types or data
    ISOBIT_ERROR_FILE,     // a file that cannot be read or written, or is damaged
    ISOBIT_ERROR_MEMORY,   // memory that cannot be had; the message gives the size
    ISOBIT_ERROR_BACKEND,  // an unknown, absent or faulty back end
    ISOBIT_CANCELLED,
} isobit_status;

// A back end, its threads and a pool of memory, shared by all that is made from it.
typedef struct isobit_context isobit_context;

// `backend` is "auto", "interp", "cpu"...; NULL means ISOBIT_BACKEND, or else "auto". With `threads` 0 it uses the
// cores that this process may. A failure too gives a context, which only holds the message and must be freed.
isobit_status isobit_context_new(const char *backend, unsigned threads, isobit_context **context);
void isobit_context_free(isobit_context *context);

// This thread's last failure on the context, or on a handle made from it; "" and ISOBIT_OK if there was none. The text
// is what the command line shows, with no final line end, and lasts until this thread's next failure there.
const char *isobit_error(const isobit_context *context);
isobit_status isobit_error_status(const isobit_context *context);

typedef struct {
    const char *name;
    bool present;
    const char *description; // the device, or why it is missing
} isobit_backend;

// Looks for every back end, whichever the context uses. The list lasts as long as the context.
isobit_status isobit_backends(isobit_context *context, const isobit_backend **backends, size_t *count);

// Starts CUDA, whatever the back end, and gives the cudaStream_t on which the context reads and writes the caller's
// device memory. It keeps in order with the legacy default stream; make it wait for any other that has work on that
// memory. Every call has finished with such memory when it returns.
isobit_status isobit_context_stream(isobit_context *context, void **stream);

// Compiles a .ent, .esn or .ssp file, as its name says, and reports every error.
// Here and wherever a program is given: if `text` is NULL the file at `path` is read. Otherwise `text` is the program,
// and `path`, which may then be NULL, names it in messages and says where its relative paths start.
isobit_status isobit_check(isobit_context *context, const char *path, const char *text);

// ---- Types and data ----

// How one number lies in memory.
typedef enum {
    ISOBIT_BOOL, // one byte
    ISOBIT_I8,
    ISOBIT_U8,
    ISOBIT_I16,
    ISOBIT_U16,
    ISOBIT_I32,
    ISOBIT_U32,
    ISOBIT_I64,
    ISOBIT_F16,
    ISOBIT_F32,
    ISOBIT_F64,
    ISOBIT_UNORM8,  // a U8 that stands for n / 255
    ISOBIT_UNORM16, // a U16 that stands for n / 65535
    // No port holds these, but an array that is converted may.
    ISOBIT_U64,
    ISOBIT_BF16,
    ISOBIT_LONG_DOUBLE,
} isobit_scalar;

size_t isobit_scalar_bytes(isobit_scalar scalar);
// The number that a kernel would see there, at any alignment: a UNORM8 of 255 is 1.
double isobit_scalar_value(isobit_scalar scalar, const void *data);

// One scalar of an element.
typedef struct {
    isobit_scalar scalar;
    size_t offset; // in bytes
    bool swapped;  // in the other byte order; only ever true in an isobit_array
} isobit_part;

typedef enum {
    ISOBIT_TYPE_SCALAR,
    ISOBIT_TYPE_VECTOR,
    ISOBIT_TYPE_MATRIX,
    ISOBIT_TYPE_ARRAY,
    ISOBIT_TYPE_STRUCT,
} isobit_type_kind;

// A type as the program wrote it. Its scalars, read depth first, are the parts of the element.
typedef struct isobit_type {
    isobit_type_kind kind;
    const char *name;                         // "Float", "Vec3", "[Int; 4]", "Hit"
    size_t scalar_count;                      // in all
    size_t length;                            // of components, columns, items or members; 0 for a scalar
    const struct isobit_type *item;           // of a vector, matrix or array
    const struct isobit_type *const *members; // of a struct
    const char *const *member_names;
} isobit_type;

// What one element of a field is, or one param: its scalars in order, each aligned to its size, with zero padding.
typedef struct {
    const isobit_type *type;
    const isobit_part *parts;
    size_t part_count, bytes;
    // As NumPy sees it: the axes that an element adds, and the dtype of what is left, written as the `descr` of a .npy
    // header. A Vec3 is {3} of '<f4'; a struct adds no axis and is like [('t', '<f4'), ('id', '<i4')].
    const int64_t *shape;
    size_t rank;
    const char *dtype;
} isobit_element;

// Sides are 1 on the axes that a shape lacks: rows are {n, 1, 1}. In memory x runs fastest, then y, then z.
typedef struct {
    int64_t width, height, depth;
} isobit_extent;

// Numbers in memory, in any layout. The shape is NumPy's: [n, ...] for rows, [height, width, ...] for a grid and
// [depth, height, width, ...] for a volume, then the axes of the element, or one axis of all its scalars.
// Scalars are matched in order and not by name, but a struct's own names in another order are an error. Each is
// converted to what the port stores (a UNORM8 is its integer), floats to nearest. A value that does not fit, or a
// fraction that meets an integer, is an error that names the element.
typedef struct {
    void *data; // the item whose indices are all 0; written only through a &mut slice
    size_t rank;
    const int64_t *shape;
    const int64_t *strides;   // in bytes, of any sign; NULL for dense, with the last axis fastest
    const isobit_part *parts; // of one item: one for a plain array, and each scalar of a structured one
    size_t part_count, item_bytes;
    bool on_device;           // `data` is an address on the first CUDA device: see isobit_context_stream()
    const char *member_names; // of a structured item, as "t,id", or NULL
} isobit_array;

typedef struct {
    const char *name;
    const isobit_array *array;
} isobit_named_array;

// Keeps borrowed memory alive. A call that is given one calls release(data) exactly once, as soon as the library has no
// more use for the memory: before it returns if it fails or makes a copy, or else during a later call on the handle.
typedef struct {
    void (*release)(void *data);
    void *data;
} isobit_owner;

// Takes the next piece of a text, which is not NUL-terminated.
typedef void isobit_writer(void *user, const char *text, size_t length);

// Writes device code for each kernel of a .ent, .esn or .ssp file. `format` is "cuda", "opencl", "metal", "ptx", which
// needs NVRTC, or "spirv", which is binary and runs clang. Comments say how each entry is called; those of "opencl"
// hold for "spirv". Nothing is written unless all is.
isobit_status isobit_emit(isobit_context *context, const char *path, const char *text, const char *format,
                          isobit_writer *write, void *user);

// Writes a scene (.esn), or the kernels of a .ssp file, as C11 that needs only libc. `write` is called with `header`
// for the text of NAME.h, and with `source` for that of NAME.c. Nothing is written unless all is. Both texts start
// with ISOBIT_EXPORT_MARK.
#define ISOBIT_EXPORT_MARK "// Written by `isobit export-c`."
isobit_status isobit_export_c(isobit_context *context, const char *path, const char *text, const char *name,
                              isobit_writer *write, void *header, void *source);

// ---- Fields ----

// A counted reference to a result. The library never changes it, and it may outlive its scene.
typedef struct isobit_field isobit_field;

typedef struct {
    const isobit_element *element;
    unsigned axes; // 1 for rows, 2 for a grid, 3 for a volume
    isobit_extent extent;
    size_t count, bytes; // of all its elements
} isobit_field_info;

isobit_field *isobit_field_retain(isobit_field *field);
void isobit_field_release(isobit_field *field);
// Both last as long as the field. The data is dense and in host memory.
const isobit_field_info *isobit_field_describe(const isobit_field *field);
isobit_status isobit_field_data(isobit_field *field, const void **data);
// The same on the first CUDA device, complete for every stream. Work on it may still be queued when the field is
// released: the device is waited for before the memory is used again.
isobit_status isobit_field_device_data(isobit_field *field, const void **data);
// Whether another reference, or a scene, holds the same data. If none does, the caller may write to it.
bool isobit_field_is_shared(const isobit_field *field);
// Writes the value as `isobit run --print` does, such as [[1, 2], [3, 4]], in pieces of bounded size.
isobit_status isobit_field_print(isobit_field *field, isobit_writer *write, void *user);

// ---- Scenes ----

// A compiled .esn file with its inputs, params and state.
typedef struct isobit_scene isobit_scene;

isobit_status isobit_scene_new(isobit_context *context, const char *path, const char *text, isobit_scene **scene);
void isobit_scene_free(isobit_scene *scene); // stops any `async` run first

typedef struct {
    const char *name;
    const char *type; // "Grid<Vec4 as unorm8>"; a param's is its element's
    const isobit_element *element;
    unsigned axes;    // 0 for a param
    const char *file; // an input's default, or NULL. The library reads no data files: the caller loads and binds it
    bool optional;    // a node's port whose node runs only if the port is requested
} isobit_port;

typedef struct {
    const isobit_port *inputs, *params, *outputs; // in the file's order
    size_t input_count, param_count, output_count;
    const isobit_port *node_ports; // each "node.port" that can be requested, in the order in which the nodes run
    size_t node_port_count;
    const isobit_port *states; // each field that one frame hands to the next, named as in a state file
    size_t state_count;
    const char *const *files; // every source file that was read, to watch for a reload
    size_t file_count;
} isobit_scene_info;

// These, and all that they point to, last until the scene is reloaded or freed.
const isobit_scene_info *isobit_scene_describe(const isobit_scene *scene);
// Each finds one by name, and an unknown name's message offers the known ones. A result is an output or a "node.port".
isobit_status isobit_scene_find_input(isobit_scene *scene, const char *name, const isobit_port **port);
isobit_status isobit_scene_find_param(isobit_scene *scene, const char *name, const isobit_port **port);
isobit_status isobit_scene_find_result(isobit_scene *scene, const char *name, const isobit_port **port);

// An input that a sub-scene leaves to its file is listed too, as "node.input"; that one is copied, never borrowed.
// An input stays bound until it is bound again. Borrowed memory is read during each isobit_scene_run(), and at no other
// time: it is never written, and the caller may change it between frames. `owner` may be NULL.
// Borrows dense elements of the input's type, aligned as their scalars are.
isobit_status isobit_scene_bind(isobit_scene *scene, const char *input, const void *data, isobit_extent extent,
                                const isobit_owner *owner);
// Borrows the array if it is dense, aligned and of the input's type, and converts it now if not.
isobit_status isobit_scene_bind_array(isobit_scene *scene, const char *input, const isobit_array *array,
                                      const isobit_owner *owner);
// Shares a result of this or another scene, wherever it lies.
isobit_status isobit_scene_bind_field(isobit_scene *scene, const char *input, isobit_field *field);

// Promises that an input's borrowed memory will not change until it is bound again, so that a GPU may keep its copy.
isobit_status isobit_scene_freeze(isobit_scene *scene, const char *input);

// A param stays set until it is set again. The value is one element as it lies in memory; or text as in the language,
// like "vec2(1, 0.5)"; or an array that has only the element's axes.
isobit_status isobit_scene_set_param(isobit_scene *scene, const char *param, const void *value, size_t bytes);
isobit_status isobit_scene_set_param_text(isobit_scene *scene, const char *param, const char *text);
isobit_status isobit_scene_set_param_array(isobit_scene *scene, const char *param, const isobit_array *array);
// Copies out the element that the next frame would use: what was set, or else the default.
isobit_status isobit_scene_param(isobit_scene *scene, const char *param, void *value, size_t bytes);

enum { ISOBIT_BUTTON_COUNT = 32, ISOBIT_KEY_COUNT = 256 };

// What a frame knows of the world outside.
typedef struct {
    double fps;    // time() is the frame's number over this; 60 at first
    bool has_time; // if true, time() is `time` instead
    double time;
    float rate;    // rate(); 48000 at first
    bool realtime; // frames do not wait for `async` runs, so results may depend on timing
    // The viewer's state: zeros at first, and a scale of 1. Keys are indexed by JavaScript's keyCode.
    float window[2], scale, pointer[2], wheel[2];
    bool pointer_down, buttons[ISOBIT_BUTTON_COUNT], keys[ISOBIT_KEY_COUNT];
} isobit_environment;

// Get it, change some members and set it; it holds from the next frame on.
isobit_environment isobit_scene_environment(const isobit_scene *scene);
isobit_status isobit_scene_set_environment(isobit_scene *scene, const isobit_environment *environment);

// Makes later frames keep a "node.port", and so run its node. Naming an output does nothing.
isobit_status isobit_scene_request(isobit_scene *scene, const char *name);

// Runs one frame. A frame that fails or is cancelled changes nothing: results, state and its number stay as they were.
isobit_status isobit_scene_run(isobit_scene *scene);
// Runs `frames` frames, 1 or more, or stops at one that fails. The last also copies outputs into the `destinations`,
// which must be dense, of the outputs' types and shapes, and apart from each other and from borrowed inputs. A wrong
// extent fails that frame, and any other fault the first. Nothing is written unless every frame succeeds.
isobit_status isobit_scene_run_frames(isobit_scene *scene, int64_t frames, const isobit_named_array *destinations,
                                      size_t destination_count);
int64_t isobit_scene_frame(const isobit_scene *scene); // the number of the next frame, from 0
// An output or a requested "node.port" of the last successful frame. The caller releases it.
isobit_status isobit_scene_result(isobit_scene *scene, const char *name, isobit_field **field);
// Lets go of the last frame's results, apart from state and the ports inside sub-scenes. The caller's fields are then
// its own, and the very next frame can reuse the memory of those that it has released.
void isobit_scene_forget_results(isobit_scene *scene);

// Makes the frame under way, and later ones until isobit_scene_resume(), return ISOBIT_CANCELLED soon. It may be called
// from any thread and from a signal handler.
void isobit_scene_cancel(isobit_scene *scene);
void isobit_scene_resume(isobit_scene *scene);

// One launch that has run.
typedef struct {
    const char *name; // the nodes in it, or the kernel
    const char *backend;
    const char *plan;  // lines that say what was fused, which checks are left and why it ran where it did
    size_t bytes_kept; // written to buffers that outlive the launch
    double seconds;
} isobit_launch;
typedef void isobit_observer(void *user, const isobit_launch *launch); // the launch lasts for that call

// Until it is called with NULL, reports each launch of a frame, apart from those that `async` runs make between frames.
void isobit_scene_observe(isobit_scene *scene, isobit_observer *observe, void *user);
// Reports the launches of the next frame, which it runs and then undoes.
isobit_status isobit_scene_explain(isobit_scene *scene, isobit_observer *observe, void *user);

// Compiles a new program into the scene; with `path` and `text` both NULL, its file is read again. Inputs, params that
// were set, requests and state are kept where their names and types are unchanged, and so is the frame's number. A
// reload that fails changes nothing.
isobit_status isobit_scene_reload(isobit_scene *scene, const char *path, const char *text);
// Goes back to before frame 0, with no state and no results. Inputs, params and requests stay.
isobit_status isobit_scene_reset(isobit_scene *scene);

// The state is all that one frame hands to the next, so a run that is saved and resumed with the same inputs and params
// gives the bits of an unbroken one. The file appears whole or not at all. A damaged file, or one that does not match
// the scene, is refused and changes nothing.
isobit_status isobit_scene_save_state(isobit_scene *scene, const char *path);
isobit_status isobit_scene_load_state(isobit_scene *scene, const char *path);
// One field of the state, which the caller releases; NULL, with ISOBIT_OK, if it has no value yet.
isobit_status isobit_scene_state(isobit_scene *scene, const char *name, isobit_field **field);
// Replaces all of the state, or on failure none, with converted copies. A field that is not named has no value after.
isobit_status isobit_scene_set_state(isobit_scene *scene, int64_t frame, const isobit_named_array *fields,
                                     size_t count);

// ---- Grid kernels and scripts ----

// A compiled .ssp file.
typedef struct isobit_module isobit_module;

isobit_status isobit_module_new(isobit_context *context, const char *path, const char *text, isobit_module **module);
void isobit_module_free(isobit_module *module);

typedef enum { ISOBIT_PASS_SCALAR, ISOBIT_PASS_SLICE, ISOBIT_PASS_MUT_SLICE } isobit_passing;

typedef struct {
    const char *name;
    isobit_passing passing;
    isobit_scalar scalar;
} isobit_parameter;

typedef struct {
    const char *name;
    const isobit_parameter *parameters;
    size_t parameter_count;
} isobit_kernel;

typedef struct {
    const isobit_kernel *kernels;
    size_t kernel_count, test_count;
    bool has_main;
} isobit_module_info;

// These last as long as the module.
const isobit_module_info *isobit_module_describe(const isobit_module *module);
isobit_status isobit_module_find_kernel(isobit_module *module, const char *name, const isobit_kernel **kernel);

// Scalars that stay where the module's kernels run, from one launch to the next: I32, U32, I64, F32 or F64. A buffer
// serves only the module that made it, and counts as part of it for threads.
typedef struct isobit_buffer isobit_buffer;

// Copies `count` scalars from `data`, or gives zeros if that is NULL.
isobit_status isobit_buffer_new(isobit_module *module, isobit_scalar scalar, size_t count, const void *data,
                                isobit_buffer **buffer);
void isobit_buffer_free(isobit_buffer *buffer);
// Each waits as isobit_module_sync() does, then copies `count` scalars out or in, from the one at `first`.
isobit_status isobit_buffer_read(isobit_buffer *buffer, size_t first, size_t count, void *data);
isobit_status isobit_buffer_write(isobit_buffer *buffer, size_t first, size_t count, const void *data);

typedef enum {
    ISOBIT_ARGUMENT_INTEGER, // also for a float, and for a Bool as 0 or 1
    ISOBIT_ARGUMENT_FLOAT,
    ISOBIT_ARGUMENT_MEMORY, // dense, aligned scalars of the slice's type
    ISOBIT_ARGUMENT_ARRAY,  // of any shape, flattened; converted if need be, which a &mut slice refuses
    ISOBIT_ARGUMENT_BUFFER,
} isobit_argument_kind;

typedef struct {
    isobit_argument_kind kind;
    union {
        int64_t integer;
        double real;
        void *memory;
        const isobit_array *array;
        isobit_buffer *buffer;
    };
    size_t count; // of the scalars at `memory`
} isobit_argument;

// A launch on the caller's memory runs in place, has finished when it returns, and reports its own trap. One on buffers
// alone is queued, and its trap waits for the next call that synchronizes. After a trap, the elements that the launch
// could write are unspecified. Memory that is passed as a &mut slice may not overlap another argument's.
isobit_status isobit_module_launch(isobit_module *module, const isobit_kernel *kernel, const isobit_argument *arguments,
                                   size_t count);
isobit_status isobit_module_sync(isobit_module *module);

// Gives a parameter of `main` its value, written as in the language: 12, 0.5, true, "text", [1, 2]. A Str may leave out
// its quotes. It stays set until it is set again, and `main` runs only when all are.
isobit_status isobit_module_set_param_text(isobit_module *module, const char *param, const char *text);
// Runs `main`. Each line of `log` goes to `out`, and of `eprint` to `err`, with its line end; either may be NULL.
isobit_status isobit_module_run_main(isobit_module *module, isobit_writer *out, isobit_writer *err, void *user);

// `failure` is NULL for a test that passed, else the trap, "left 1, right 2" or "evaluated to false".
typedef void isobit_test_reporter(void *user, const char *name, const char *failure);
// Runs the tests in order, with `log` silenced. Tests that fail do not fail the call.
isobit_status isobit_module_run_tests(isobit_module *module, isobit_test_reporter *report, isobit_writer *err,
                                      void *user);

// As for a scene.
void isobit_module_cancel(isobit_module *module);
void isobit_module_resume(isobit_module *module);
void isobit_module_observe(isobit_module *module, isobit_observer *observe, void *user);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
