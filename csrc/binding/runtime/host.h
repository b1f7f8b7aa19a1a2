// The core's callbacks into Python.
#pragma once

// Runs once in a process.
void tcpy_host_init(void);
