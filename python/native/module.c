// module.c: the extension module, isobit._native. It uses the library through isobit.h alone.
#include "field.h"
#include "handle.h"
#include "types.h"

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "isobit._native",
                                 .m_doc = "The compiled part of isobit.", .m_size = -1};

bool types_add(PyObject *module, PyType_Spec *spec) {
    PyObject *type = PyType_FromModuleAndSpec(module, spec, NULL);
    bool ok = type && !PyModule_AddType(module, (PyTypeObject *)type);
    Py_XDECREF(type);
    return ok;
}

PyMODINIT_FUNC PyInit__native(void) {
    handle_set_up();
    interrupt_set_up();
    PyObject *module = PyModule_Create(&definition);
    if (module && errors_add(module) && field_add_type(module) && scene_add_type(module) && kernels_add_types(module)
        && !PyModule_AddStringConstant(module, "__version__", isobit_version()))
        return module;
    Py_XDECREF(module);
    return NULL;
}
