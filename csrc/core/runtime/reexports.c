#include "core/runtime/reexports.h"

#include <search.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *tree; // of disjoint storages

void tc_reexports_lock(void) { pthread_mutex_lock(&lock); }
void tc_reexports_unlock(void) { pthread_mutex_unlock(&lock); }

// Storages that overlap count as equal. The host and the GPUs share one address space.
static int compare(const void *first, const void *second) {
    const tc_storage *a = first, *b = second;
    if ((uintptr_t)a->data + (uintptr_t)a->nbytes <= (uintptr_t)b->data) return -1;
    return (uintptr_t)b->data + (uintptr_t)b->nbytes <= (uintptr_t)a->data;
}

static tc_storage *overlapping(const tc_storage *storage) {
    tc_storage **node = storage->nbytes > 0 ? (tc_storage **)tfind(storage, &tree, compare) : NULL;
    return node ? *node : NULL;
}

void tc_reexports_add(tc_storage *storage) {
    if (storage->nbytes == 0) return;
    tc_reexports_lock();
    while (overlapping(storage) != storage && tdelete(storage, &tree, compare)) {
    }
    (void)tsearch(storage, &tree, compare);
    tc_reexports_unlock();
}

void tc_reexports_remove(tc_storage *storage) {
    tc_reexports_lock();
    if (overlapping(storage) == storage) tdelete(storage, &tree, compare);
    tc_reexports_unlock();
}

tc_storage *tc_reexports_find(tc_device *device, char *data, int64_t nbytes) {
    tc_reexports_lock();
    tc_storage *found = overlapping(&(tc_storage){.data = data, .nbytes = nbytes});
    bool serves = found && found->device == device && found->exports > 1 && found->data <= data &&
                  data + nbytes <= found->data + found->nbytes && tc_storage_try_retain(found);
    tc_reexports_unlock();
    return serves ? found : NULL;
}
