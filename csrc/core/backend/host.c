#include "core/backend/host.h"

tc_host_callbacks tc_host;
