// A type of the plain C API, with a method and a slot.
#include <Python.h>

static PyObject *size(PyObject *, PyObject *) { return PyLong_FromLong(1); }

static PyObject *negative(PyObject *) { return PyLong_FromLong(-1); }

static PyMethodDef methods[] = {{"size", size, METH_NOARGS}, {}};
static PyType_Slot slots[] = {{Py_tp_methods, methods}, {Py_nb_negative, (void *)negative}, {}};
static PyType_Spec spec = {"box.Box", sizeof(PyObject), 0, Py_TPFLAGS_DEFAULT, slots};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "box", nullptr, -1};

PyMODINIT_FUNC PyInit_box() {
  PyObject *module = PyModule_Create(&definition);
  PyModule_AddObject(module, "Box", PyType_FromSpec(&spec));
  return module;
}
