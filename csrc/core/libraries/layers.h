// Hands tensors to a backend's `layer`, in the layouts that it takes.
#pragma once

#include "core/backend/layer.h"
#include "core/tensor/tensor.h"

extern const char *const tc_layer_names[TC_LAYER_KIND_COUNT];

// `settings` is complete but for its operands. The package has checked the tensors, and none is
// empty. Inputs are copied where need be; outputs are new, and dense in the order that the layer
// wants. If the device has no kernel for this, *ran is false and tc_error_message says why.
TC_CHECKED tc_layer_run(const tc_layer_form *settings,
                        const tc_tensor *const tensors[TC_LAYER_OPERANDS], bool *ran);
