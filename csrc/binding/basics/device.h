// The Device type, and the default device. `name` is the operator's, for messages.
#pragma once

#include "binding/basics/python.h"
#include "core/runtime/device.h"

extern PyTypeObject *tcpy_device_type;

// What a device's name says, with no claim that it exists: a GPU's index, or one of these.
enum { TCPY_CPU = -2, TCPY_CURRENT_GPU = -1 };

PyObject *tcpy_device_new(const tc_device *device);

// Takes a Device or its name. Never touches the driver.
bool tcpy_read_device_index(const char *name, PyObject *object, int *out);
// The same for a GPU, which may also be given by its index, or as None for the current one.
bool tcpy_read_gpu_index(const char *name, PyObject *object, int *out);

int tcpy_default_device_index(void);

// These start the device if need be.
bool tcpy_start_device(int index, tc_device **out);
// Leaves *out as it is for None, or if `object` is NULL.
bool tcpy_read_device(const char *name, PyObject *object, tc_device **out);
// NumPy's `like`: puts that tensor's device into *device if that is NULL.
bool tcpy_read_like(const char *name, PyObject *like, tc_device **device);
// Puts the default device into *device if that is NULL.
bool tcpy_or_default_device(tc_device **device);

// Runs once in a process.
bool tcpy_device_init(void);
