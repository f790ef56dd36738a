// handle.c: turns, and calls without the GIL. A turn is handed straight to a waiter, or a thread that calls in a loop
// would always take it back first.
#include "handle.h"

#include <limits.h>

static unsigned forks;

static void count_fork(void) { forks++; }

void handle_set_up(void) { pthread_atfork(NULL, NULL, count_fork); }

const char *handle_text(PyObject *value, subject what) {
    Py_ssize_t length;
    if (!PyUnicode_Check(value)) {
        errors_refuse_type(what, "a str", value);
        return NULL;
    }
    const char *text = PyUnicode_AsUTF8AndSize(value, &length);
    if (text && strlen(text) == (size_t)length) return text;
    if (text) PyErr_SetString(PyExc_ValueError, "it holds a null character");
    errors_blame(what);
    return NULL;
}

PyObject *handle_path(PyObject *value) {
    PyObject *path = NULL;
    if (!PyUnicode_FSConverter(value, &path)) errors_blame((subject){"argument", "path"});
    return path;
}

static bool read_threads(PyObject *value, unsigned *threads) {
    Py_ssize_t count = value == Py_None ? 0 : PyNumber_AsSsize_t(value, NULL);
    if (count == -1 && PyErr_Occurred()) return errors_blame((subject){"argument", "threads"});
    *threads = (unsigned)count;
    return (count >= 0 && count <= INT_MAX) || errors_raise(ERROR_ARGUMENT, "argument `threads` cannot be %S", value);
}

bool handle_open(handle *self, PyObject *backend, PyObject *threads) {
    sem_init(&self->handed_over, 0, 0);
    const char *name = NULL;
    unsigned count = 0;
    if (backend != Py_None && !(name = handle_text(backend, (subject){"argument", "backend"}))) return false;
    if (!read_threads(threads, &count)) return false;
    return !isobit_context_new(name, count, &self->context) || errors_raise_failure(self->context);
}

static bool is_held_here(const handle *self) { return pthread_equal(self->holder, pthread_self()); }

bool handle_is_abandoned(const handle *self) { return self->is_taken && self->process != forks; }

void handle_close(handle *self) {
    isobit_context_free(self->context);
    sem_destroy(&self->handed_over);
}

static void pass_turn(handle *self) {
    if (self->process != forks) self->waiters = 0;
    self->is_taken = self->waiters > 0;
    self->holder = 0;
    if (!self->waiters) return;
    self->waiters--;
    sem_post(&self->handed_over);
}

static bool wait_for_turn(handle *self) {
    self->waiters++;
    do {
        PyThreadState *thread = PyEval_SaveThread();
        bool has_turn = !sem_wait(&self->handed_over);
        PyEval_RestoreThread(thread);
        if (has_turn) return true;
    } while (!PyErr_CheckSignals());
    if (sem_trywait(&self->handed_over))
        self->waiters--;
    else
        pass_turn(self);
    return false;
}

bool handle_take(handle *self) {
    if (self->is_taken) {
        if (handle_is_abandoned(self))
            return errors_raise(ERROR_RUN, "this object was in use when the process forked; make a new one");
        if (is_held_here(self))
            return errors_raise(ERROR_RUN, "this object cannot be used from inside one of its own calls");
        if (!wait_for_turn(self)) return false;
    }
    self->is_taken = true;
    self->holder = pthread_self();
    self->process = forks;
    return true;
}

static bool run_signal_handlers(void) {
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    if (!PyErr_CheckSignals()) {
        PyErr_Restore(type, value, traceback);
        return true;
    }
    Py_XDECREF(type);
    Py_XDECREF(value);
    Py_XDECREF(traceback);
    return false;
}

bool handle_leave(handle *self) {
    bool was_cancelled = self->is_cancelled, was_interrupted = self->was_interrupted;
    if (was_cancelled || was_interrupted) self->resume(self->watch.work);
    self->is_cancelled = self->was_interrupted = false;
    pass_turn(self);
    return was_interrupted && errors_are_raised(ERROR_CANCELLED) && run_signal_handlers() && !was_cancelled;
}

bool handle_call(handle *self, isobit_status (*work)(void *argument), void *argument) {
    if (!interrupt_begin(&self->watch)) return false;
    PyThreadState *thread = PyEval_SaveThread();
    isobit_status status = work(argument);
    interrupt_end(&self->watch);
    PyEval_RestoreThread(thread);
    self->was_interrupted |= self->watch.has_cancelled;
    return !status || errors_raise_failure(self->context);
}

void handle_cancel(handle *self) {
    if (!self->is_taken || handle_is_abandoned(self)) return;
    self->is_cancelled = true;
    self->watch.cancel(self->watch.work);
}

bool handle_require_program(PyObject *path, PyObject *source) {
    return path != Py_None || source != Py_None
           || errors_raise(ERROR_ARGUMENT, "give a `path`, or the program as `source`");
}

bool handle_compile(handle *self, handle_compiler *compile, PyObject *path, PyObject *source) {
    const char *text = NULL;
    PyObject *name = NULL;
    if (source != Py_None && !(text = handle_text(source, (subject){"argument", "source"}))) return false;
    if (path != Py_None && !(name = handle_path(path))) return false;
    const char *file = name ? PyBytes_AsString(name) : NULL;
    PyThreadState *thread = PyEval_SaveThread();
    isobit_status status = compile(self, file, text);
    PyEval_RestoreThread(thread);
    Py_XDECREF(name);
    if (status == ISOBIT_ERROR_FILE) return errors_raise_failure_as(ERROR_COMPILE, self->context);
    return !status || errors_raise_failure(self->context);
}
