// Tells AddressSanitizer about the memory that we recycle, which it would otherwise take for live.
#pragma once

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#define TC_POISON(data, nbytes) __asan_poison_memory_region(data, nbytes)
#define TC_UNPOISON(data, nbytes) __asan_unpoison_memory_region(data, nbytes)
#define TC_RECYCLES_RECORDS false
#else
#define TC_POISON(data, nbytes) ((void)0)
#define TC_UNPOISON(data, nbytes) ((void)0)
#define TC_RECYCLES_RECORDS true
#endif
