#include <Python.h>

#include <stdexcept>
#include <vector>

static PyObject *read_vector(PyObject *, PyObject *argument) {
    long index = PyLong_AsLong(argument);
    std::vector<long> values(4, 7);
    long *data = values.data();
    long found = data[index];
    return PyLong_FromLong(found);
}

static PyObject *read_bytes(PyObject *, PyObject *argument) {
    PyObject *text = PyBytes_FromString("abcdefg");
    char found = PyBytes_AsString(text)[PyLong_AsLong(argument)];
    Py_DECREF(text);
    return PyLong_FromLong(found);
}

static PyObject *power_of_two(PyObject *, PyObject *argument) {
    int number = PyLong_AsLong(argument);
    int power = 1 << number;
    return PyLong_FromLong(power);
}

static PyObject *throw_and_catch(PyObject *, PyObject *) {
    try {
        throw std::runtime_error("caught");
    } catch (const std::exception &error) {
        return PyUnicode_FromString(error.what());
    }
}

static PyMethodDef methods[] = {
    {"read_vector", read_vector, METH_O, nullptr},
    {"read_bytes", read_bytes, METH_O, nullptr},
    {"power_of_two", power_of_two, METH_O, nullptr},
    {"throw_and_catch", throw_and_catch, METH_NOARGS, nullptr},
    {nullptr, nullptr, 0, nullptr},
};
static PyModuleDef module = {PyModuleDef_HEAD_INIT, "faults", nullptr, -1, methods};

PyMODINIT_FUNC PyInit_faults(void) {
    return PyModule_Create(&module);
}
