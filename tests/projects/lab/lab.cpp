// Functions that crash, hang and misuse memory.
#include <Python.h>

#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <unistd.h>

#include <string>

static long read_at(const long *where, long offset) {
    return where[offset];  // read
}

static PyObject *crash(PyObject *, PyObject *argument) {
    static long calls = 0;
    long offset = PyLong_AsLong(argument);
    std::string label = "a label that is kept on the heap";
    calls++;
    return PyLong_FromLong(read_at(offset ? nullptr : &calls, offset));  // crash
}

static PyObject *give_up(PyObject *, PyObject *argument) {
    long code = PyLong_AsLong(argument);
    if (code) {
        fprintf(stderr, "giving up with code %ld\n", code);
        abort();  // abort
    }
    Py_RETURN_NONE;
}

static PyObject *apply(PyObject *, PyObject *callback) {
    long given = 20;
    return PyObject_CallFunction(callback, "l", given);  // calls back
}

static pthread_mutex_t table = PTHREAD_MUTEX_INITIALIZER;
static volatile bool has_table = false, wants_table = false;

static PyObject *mutex_then_gil(PyObject *, PyObject *) {
    PyThreadState *state = PyEval_SaveThread();
    pthread_mutex_lock(&table);
    has_table = true;
    while (!wants_table) usleep(1000);
    PyEval_RestoreThread(state);  // wants the GIL
    pthread_mutex_unlock(&table);
    Py_RETURN_NONE;
}

// With a true argument it lets the GIL go while it waits, which is the fix.
static PyObject *gil_then_mutex(PyObject *, PyObject *is_careful) {
    static long calls = 0;
    std::string label = "a label that is kept on the heap";
    calls++;
    Py_BEGIN_ALLOW_THREADS
    while (!has_table) usleep(1000);
    Py_END_ALLOW_THREADS
    PyThreadState *state = PyObject_IsTrue(is_careful) ? PyEval_SaveThread() : nullptr;
    wants_table = true;
    pthread_mutex_lock(&table);  // wants the mutex
    pthread_mutex_unlock(&table);
    if (state) PyEval_RestoreThread(state);
    Py_RETURN_NONE;
}

static PyObject *fill(PyObject *, PyObject *argument) {
    long count = PyLong_AsLong(argument);
    long *cells = new long[4];
    for (long index = 0; index < count; index++) {
        cells[index] = index;  // overflow
    }
    delete[] cells;
    Py_RETURN_NONE;
}

static PyObject *add(PyObject *, PyObject *argument) {
    int number = PyLong_AsLong(argument);  // add
    int sum = number + 1;  // sum
    return PyLong_FromLong(sum);
}

static long descend(long depth) {
    return descend(depth + 1) + 1;  // descends
}

static PyObject *recurse(PyObject *, PyObject *) {
    return PyLong_FromLong(descend(0));
}

static sigjmp_buf recovery;

// It faults, and its handler either recovers, as a JVM's does, or exits.
static PyObject *probe(PyObject *, PyObject *recovers) {
    if (PyObject_IsTrue(recovers)) {
        signal(SIGSEGV, [](int) { siglongjmp(recovery, 1); });
    } else {
        signal(SIGSEGV, [](int) { _exit(3); });
    }
    if (!sigsetjmp(recovery, 1)) read_at(nullptr, 1);  // probe
    Py_RETURN_NONE;
}

// The caller of `vfork` waits in the kernel, where no tracer can stop it.
static PyObject *stall(PyObject *, PyObject *) {
    if (vfork() == 0) {
        char byte;
        write(1, "ready\n", 6);
        read(0, &byte, 1);
        _exit(0);
    }
    Py_RETURN_NONE;
}

static PyMethodDef methods[] = {
    {"crash", crash, METH_O}, {"give_up", give_up, METH_O}, {"apply", apply, METH_O}, {"fill", fill, METH_O},
    {"mutex_then_gil", mutex_then_gil, METH_NOARGS}, {"gil_then_mutex", gil_then_mutex, METH_O},
    {"add", add, METH_O}, {"recurse", recurse, METH_NOARGS}, {"probe", probe, METH_O}, {"stall", stall, METH_NOARGS},
    {},
};
// It does not say that it works without the GIL, so a free-threaded Python turns the GIL on.
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "lab", nullptr, -1, methods};

PyMODINIT_FUNC PyInit_lab() {
    return PyModule_Create(&definition);
}
