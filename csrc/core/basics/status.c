#include "core/basics/status.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { MESSAGE_CAPACITY = 1536 };

static _Thread_local char message[MESSAGE_CAPACITY];

void tc_error_record(const char *format, ...) {
    char text[MESSAGE_CAPACITY];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    memcpy(message, text, strlen(text) + 1);
}

const char *tc_error_message(void) { return message; }

tc_status tc_rename(tc_status status, const char *from, const char *to) {
    if (status != TC_OK && strncmp(message, from, strlen(from)) == 0)
        tc_error_record("%s%s", to, message + strlen(from));
    return status;
}

tc_text tc_shape_text(int ndim, const int64_t *shape) {
    tc_text out = {"("};
    size_t used = 1;
    const size_t longest_entry = 24;
    for (int axis = 0; axis < ndim && used + longest_entry < sizeof out.text; axis++)
        used += (size_t)snprintf(out.text + used, sizeof out.text - used, "%s%" PRId64,
                                 axis ? ", " : "", shape[axis]);
    snprintf(out.text + used, sizeof out.text - used, "%s)", ndim == 1 ? "," : "");
    return out;
}

tc_text tc_bytes_text(int64_t nbytes) {
    static const char *const units[] = {"bytes", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    double amount = (double)nbytes;
    int unit = 0;
    for (; amount >= 1024; unit++)
        amount /= 1024;
    tc_text out;
    snprintf(out.text, sizeof out.text, "%.*f %s", unit ? 2 : 0, amount, units[unit]);
    return out;
}
