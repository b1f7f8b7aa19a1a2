#include "core/tensor/trace.h"

#include "core/backend/host.h"

atomic_bool tc_is_tracing;

tc_status tc_check_untraced(const char *name, const tc_tensor *x) {
    return tc_may_be_traced(x)
               ? tc_host.check_untraced(name, tc_variable_of(x->variable, x->storage))
               : TC_OK;
}
