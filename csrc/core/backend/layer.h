// The layers of neural networks that a device may have kernels for. C++ reads this too.
#pragma once

#include "ops/table.h"

// Each names its inputs and its outputs, which all have four axes. Those in brackets may be absent.
typedef enum {
    TC_CONVOLUTION,             // x, weight -> y
    TC_CONVOLUTION_INPUT_GRAD,  // dy, weight -> dx
    TC_CONVOLUTION_WEIGHT_GRAD, // dy, x -> dweight
    TC_ATTENTION,               // q, k, v, [bias] -> o, [each row's logsumexp]
    TC_ATTENTION_GRAD,          // q, k, v, [bias], o, do, logsumexp -> dq, dk, dv
    TC_DECODING,                // q of one token, k, v, [bool mask with any strides] -> o
    TC_LAYER_KIND_COUNT,
} tc_layer_kind;

enum { TC_LAYER_INPUTS = 7, TC_LAYER_OPERANDS = TC_LAYER_INPUTS + 3, TC_LAYER_ALIGNMENT = 16 };
enum { TC_MAX_DECODING_KEYS = 1 << 30 }; // the kernel counts them in an int
enum { TC_QUERY, TC_KEY, TC_VALUE, TC_MASK, TC_ATTENDED, TC_ATTENDED_GRAD, TC_ROW_STATISTICS };

// All zero if it is absent.
typedef struct {
    int64_t dtype, shape[4], strides[4];
} tc_layer_operand;

// Everything that a plan depends on. It has no padding, so that its bytes can be compared.
typedef struct {
    int64_t kind;
    int64_t stride[2], padding[2], dilation[2], is_channels_last, allows_tf32;
    int64_t is_causal;
    double scale;
    tc_layer_operand operands[TC_LAYER_OPERANDS]; // the inputs, and then the outputs
} tc_layer_form;

typedef struct tc_layer {
    tc_layer_form form;
    char *data[TC_LAYER_OPERANDS]; // aligned, but for a bool mask
} tc_layer;
