#include "gpu/libs/cudnn/graph.h"

// The frontend finds these names before cuDNN's own, and so calls through our table. Its own way of
// loading would open a second, shared CUDA runtime.
namespace cudnn_frontend {
#define REDIRECT(name) static auto &cudnn##name = tc_cudnn.name;
TC_CUDNN_FUNCTIONS(REDIRECT)
#undef REDIRECT
} // namespace cudnn_frontend

#define CUDNN_FRONTEND_SKIP_JSON_LIB
#include <cudnn_frontend.h>

namespace fe = cudnn_frontend;

struct tc_cudnn_graph : fe::graph::Graph {};

namespace {

using Tensor = std::shared_ptr<fe::graph::Tensor_attributes>;
using Note = fe::NumericalNote_t;

void check(fe::error_t result) {
    if (result.is_bad()) throw std::runtime_error(result.get_message());
}

fe::DataType_t type_of(int64_t dtype) {
    if (dtype == TC_F32) return fe::DataType_t::FLOAT;
    return dtype == TC_F16 ? fe::DataType_t::HALF : fe::DataType_t::BFLOAT16;
}

int64_t uid_of(int operand) { return operand + 1; }

struct Builder {
    fe::graph::Graph &graph;
    const tc_layer_form &form;

    bool has(int operand) const { return form.operands[operand].shape[0] != 0; }

    void describe(fe::graph::Tensor_attributes &tensor, int operand) const {
        const tc_layer_operand &x = form.operands[operand];
        tensor.set_uid(uid_of(operand))
            .set_data_type(type_of(x.dtype))
            .set_dim(std::vector<int64_t>(x.shape, x.shape + 4))
            .set_stride(std::vector<int64_t>(x.strides, x.strides + 4))
            .set_alignment(TC_LAYER_ALIGNMENT);
    }

    Tensor input(int operand) const {
        fe::graph::Tensor_attributes tensor;
        describe(tensor.set_name("input " + std::to_string(operand)), operand);
        return graph.tensor(tensor);
    }

    void output(int index, const Tensor &tensor) const {
        describe(tensor->set_output(true), TC_LAYER_INPUTS + index);
    }

    template <class Attributes>
    Attributes convolution() const {
        return Attributes()
            .set_stride({form.stride[0], form.stride[1]})
            .set_padding({form.padding[0], form.padding[1]})
            .set_dilation({form.dilation[0], form.dilation[1]});
    }

    template <class Attributes>
    Attributes attention() const {
        Attributes attributes;
        attributes.set_attn_scale(static_cast<float>(form.scale));
        if (form.is_causal) attributes.set_causal_mask(true);
        if (has(TC_MASK)) attributes.set_bias(input(TC_MASK));
        return attributes;
    }

    void add_operation() const {
        using namespace fe::graph;
        Tensor a = input(0), b = input(1);
        if (form.kind == TC_CONVOLUTION) {
            output(0, graph.conv_fprop(a, b, convolution<Conv_fprop_attributes>()));
        } else if (form.kind == TC_CONVOLUTION_INPUT_GRAD) {
            output(0, graph.conv_dgrad(a, b, convolution<Conv_dgrad_attributes>()));
        } else if (form.kind == TC_CONVOLUTION_WEIGHT_GRAD) {
            output(0, graph.conv_wgrad(a, b, convolution<Conv_wgrad_attributes>()));
        } else if (form.kind == TC_ATTENTION) {
            bool keeps_statistics = has(TC_LAYER_INPUTS + 1);
            auto results =
                graph.sdpa(a, b, input(TC_VALUE),
                           attention<SDPA_attributes>().set_generate_stats(keeps_statistics));
            output(0, results[0]);
            if (keeps_statistics) output(1, results[1]);
        } else {
            auto results = graph.sdpa_backward(a, b, input(TC_VALUE), input(TC_ATTENDED),
                                               input(TC_ATTENDED_GRAD), input(TC_ROW_STATISTICS),
                                               attention<SDPA_backward_attributes>());
            for (int i = 0; i < 3; i++)
                output(i, results[i]);
        }
    }

    // Leaves the engines that are as accurate as a plain sum in float32, and modest in memory.
    void restrict_convolution() const {
        std::vector<Note> barred = {Note::DOWN_CONVERT_INPUTS, Note::REDUCED_PRECISION_REDUCTION,
                                    Note::FFT, Note::WINOGRAD_TILE_6x6, Note::WINOGRAD_TILE_13x13};
        bool is_half = form.operands[0].dtype != TC_F32;
        if (is_half) barred.push_back(Note::WINOGRAD);
        if (!is_half && !form.allows_tf32) barred.push_back(Note::TENSOR_CORE);
        graph.deselect_numeric_notes(barred);

        // Enough to transpose every operand, with its channels padded.
        int64_t limit = int64_t{128} << 20;
        for (const tc_layer_operand &x : form.operands)
            limit += x.shape[0] * x.strides[0] * (is_half ? 2 : 4) * 2;
        graph.deselect_workspace_greater_than(limit);
    }

    void build(cudnnHandle_t handle) const {
        graph.set_io_data_type(type_of(form.operands[0].dtype))
            .set_intermediate_data_type(fe::DataType_t::FLOAT)
            .set_compute_data_type(fe::DataType_t::FLOAT);
        add_operation();
        check(graph.validate());
        check(graph.build_operation_graph(handle));
        if (form.kind < TC_ATTENTION) {
            check(graph.create_execution_plans({fe::HeurMode_t::A, fe::HeurMode_t::FALLBACK}));
            restrict_convolution();
        } else {
            check(graph.create_execution_plans({fe::HeurMode_t::A}));
        }
        check(graph.check_support());
        check(graph.build_plans());
    }
};

// No exception may reach C.
template <class Work>
bool attempt(tc_cudnn_reason *why_not, Work work) noexcept {
    try {
        work();
        return true;
    } catch (const std::exception &error) {
        snprintf(why_not->text, sizeof why_not->text, "%s", error.what());
        return false;
    }
}

} // namespace

tc_cudnn_graph *tc_cudnn_graph_new(cudnnHandle_t handle, const tc_layer_form *form,
                                   int64_t *workspace_bytes, tc_cudnn_reason *why_not) {
    std::unique_ptr<tc_cudnn_graph> graph;
    bool is_built = attempt(why_not, [&] {
        graph = std::make_unique<tc_cudnn_graph>();
        Builder{*graph, *form}.build(handle);
        check(graph->get_workspace_size(*workspace_bytes));
    });
    return is_built ? graph.release() : nullptr;
}

bool tc_cudnn_graph_run(const tc_cudnn_graph *graph, cudnnHandle_t handle, const tc_layer *work,
                        void *workspace, tc_cudnn_reason *why_not) {
    return attempt(why_not, [&] {
        std::unordered_map<int64_t, void *> addresses;
        for (int i = 0; i < TC_LAYER_OPERANDS; i++)
            if (work->data[i]) addresses[uid_of(i)] = work->data[i];
        check(graph->execute(handle, addresses, workspace));
    });
}

void tc_cudnn_graph_free(tc_cudnn_graph *graph) { delete graph; }
