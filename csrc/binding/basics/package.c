#include "binding/basics/package.h"

PyObject *tcpy_host;
