#include <Python.h>

#include <map>
#include <stdexcept>
#include <string>
#include <vector>

static long twice(long n) {
    long doubled = n * 2;  // twice
    return doubled;
}

static PyObject *scale(PyObject *, PyObject *argument) {
    long n = PyLong_AsLong(argument);  // scale
    std::vector<long> steps;  // vector
    steps = {n, n + 1};  // filled
    std::map<std::string, long> named;
    named.emplace("first", n);
    long total = twice(steps.front()) + 1;  // total
    return PyLong_FromLong(total);  // result
}  // end of scale

static PyObject *apply(PyObject *, PyObject *callback) {
    long given = 20;  // apply
    PyObject *answer = PyObject_CallFunction(callback, "l", given);  // calls back
    return answer;  // called back
}

static volatile bool spinning = true;

static PyObject *spin(PyObject *, PyObject *) {
    Py_BEGIN_ALLOW_THREADS
    while (spinning) {}  // spin
    Py_END_ALLOW_THREADS
    Py_RETURN_NONE;
}

static PyObject *unlocked(PyObject *, PyObject *) {
    Py_BEGIN_ALLOW_THREADS
    usleep(100000);
    twice(1);  // without the GIL
    Py_END_ALLOW_THREADS
    Py_RETURN_NONE;
}

static PyObject *fail(PyObject *, PyObject *) {
    try {
        throw std::runtime_error("thrown");  // throw
    } catch (const std::exception &error) {
        PyErr_SetString(PyExc_ValueError, error.what());
    }
    return nullptr;  // raising
}

static PyObject *crash(PyObject *, PyObject *) {
    return PyLong_FromLong(*static_cast<volatile long *>(nullptr));  // crash
}

extern "C" long exported(long n) {
    return n + 1;  // exported
}

struct Shape {
    std::string name;
    const char *unit;
    long sides[2];
};
static long visits = 0;

static long visit() {
    return ++visits;  // visit
}

static PyObject *measure(PyObject *, PyObject *argument) {
    Shape shape{PyUnicode_AsUTF8(argument), "cm", {3, 4}};
    Shape *pointer = &shape;
    long area = 0;
    for (int turn = 0; turn < 3; turn++) {  // turns
        area += pointer->sides[0] * pointer->sides[1];  // area
    }
    return PyLong_FromLong(twice(area) + visit());  // measured
}

struct Unit {
    const char *name;
    bool operator==(const char *other) const { return name[0] == other[0]; }
};

static void count_twice() {
    volatile long first = 0, second = 0;
    first = second = 1;  // counts
}

static PyObject *count(PyObject *, PyObject *argument) {
    Unit unit{PyUnicode_AsUTF8(argument)};
    count_twice();
    return PyBool_FromLong(unit == "m");  // counted
}

static PyMethodDef methods[] = {
    {"scale", scale, METH_O}, {"apply", apply, METH_O}, {"spin", spin, METH_NOARGS}, {"fail", fail, METH_NOARGS},
    {"unlocked", unlocked, METH_NOARGS}, {"crash", crash, METH_NOARGS}, {"measure", measure, METH_O},
    {"count", count, METH_O}, {},
};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "border", nullptr, -1, methods};

PyMODINIT_FUNC PyInit_border() {
    PyObject *module = PyModule_Create(&definition);  // init
#ifdef Py_GIL_DISABLED
    PyUnstable_Module_SetGIL(module, Py_MOD_GIL_NOT_USED);
#endif
    return module;
}
