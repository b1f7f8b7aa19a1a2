// What each dtype's file includes before it defines the macros of instantiate.inc.
#pragma once

#include <type_traits>

#include "cuda/prebuilt/kernels.h"
#include "cuda/prebuilt/operators/softmax.cuh"
