#include "binding/basics/package.h"

PyObject *tcpy_host;
PyTypeObject *tcpy_flatiter_type;
