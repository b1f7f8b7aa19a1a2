#include "core/basics/fault.h"

_Thread_local bool tc_checks_at_once;

tc_status tc_fault_raise(tc_fault fault) {
    switch (fault) {
    case TC_FAULT_NEGATIVE_POWER:
        return tc_fail(TC_ERROR_VALUE, "pow: integers to negative integer powers are not allowed; "
                                       "cast the base to a float dtype");
    case TC_FAULT_INDEX:
        return tc_fail(TC_ERROR_INDEX,
                       "an index in an array or a kernel was out of bounds, and read zero or wrote "
                       "nothing; on a GPU, run with TINYCUDA_DEBUG=1 to find which");
    case TC_FAULT_ARGUMENT:
        return tc_fail(TC_ERROR_VALUE,
                       "an earlier call had invalid weights, bin edges, a range, a step, q or a "
                       "distribution's parameters on the GPU, so its result is meaningless; the "
                       "same call on the CPU says what is wrong");
    default: return TC_OK;
    }
}
