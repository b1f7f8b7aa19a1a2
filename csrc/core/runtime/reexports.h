// Imported storages that have been exported in turn, by address.
//
// Memory that comes back from there becomes a view of such a storage. As an import of its own it
// would keep its exporter alive, and a loop of round trips would build a chain without end.
#pragma once

#include "core/runtime/storage.h"

// The storage replaces any that it overlaps. Without memory for the record, nothing happens.
void tc_reexports_add(tc_storage *storage);
// Accepts one that is not there.
void tc_reexports_remove(tc_storage *storage);
// A reference to a storage that holds these bytes and is still exported, or NULL.
tc_storage *tc_reexports_find(tc_device *device, char *data, int64_t nbytes);

// For holding the table still across a fork.
void tc_reexports_lock(void);
void tc_reexports_unlock(void);
