// Compiled kernels in a folder of bounded size, which processes may share. Nothing here fails: what
// cannot be read whole is a miss, and what cannot be written is not kept.
#pragma once

#include <stdbool.h>
#include <stddef.h>

// Reads the folder's name from the environment. Only the first call counts.
void tc_disk_cache_configure(void);
// Empty if there is none.
const char *tc_disk_cache_folder(void);

// Writes its results only on true, and then the caller frees the value.
bool tc_disk_cache_read(const char *key, char **value, size_t *nbytes);
void tc_disk_cache_write(const char *key, const char *value, size_t nbytes);
