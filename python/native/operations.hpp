// The operations that Python calls. tilednn/_native.pyi states their contracts.
#pragma once

#include <array>
#include <optional>
#include <string_view>
#include <tuple>

#include "array.hpp"

namespace tilednn::python {

// Stride, padding, dilation, transposed, output padding and groups.
using ConvolutionOptions =
    std::tuple<nb::handle, nb::handle, nb::handle, bool, nb::handle, nb::handle>;
// Kernel size, stride or None, padding, dilation and ceil mode.
using PoolingOptions = std::tuple<nb::handle, nb::handle, nb::handle, nb::handle, bool>;
using LstmArrays = std::array<nb::handle, 9>;

nb::object convolution(nb::handle source, nb::handle kernel, nb::handle addend, nb::handle factors,
                       const ConvolutionOptions& options, nb::handle activation, bool direct,
                       bool allow_bf16, std::optional<bool> channels_last, nb::handle out);

// These raise whatever a layer's call would, whichever input it had.
void check_convolution(const Array& weight, nb::handle bias, nb::handle scale,
                       const ConvolutionOptions& options, nb::handle activation);
void check_linear(const Array& weight, nb::handle bias, nb::handle scale, nb::handle activation);

nb::tuple convolution_backward(nb::handle gradient, nb::handle source, nb::handle kernel,
                               const ConvolutionOptions& options, std::array<bool, 3> wanted,
                               bool direct, bool allow_bf16, bool channels_last);

nb::object matmul(nb::handle left, nb::handle right, nb::handle addend, nb::handle factors,
                  nb::handle activation, bool allow_bf16, bool is_linear, nb::handle out);

nb::object activation(std::string_view name, nb::handle source, nb::handle out);
void activation_backward(std::string_view name, nb::handle gradient, nb::handle source,
                         nb::handle result);

nb::object pool(nb::handle source, const PoolingOptions& options, bool is_max,
                bool count_include_pad, nb::handle activation, nb::handle out);

nb::tuple max_pool2d(nb::handle source, const PoolingOptions& options);

nb::object batch_norm(nb::handle source, nb::handle running_mean, nb::handle running_var,
                      nb::handle weight, nb::handle bias, bool training, nb::handle momentum,
                      nb::handle eps, nb::handle activation, nb::handle out);

nb::object layer_norm(nb::handle source, nb::handle normalized_shape, nb::handle weight,
                      nb::handle bias, nb::handle eps, bool is_rms, nb::handle activation,
                      nb::handle out);

nb::object group_norm(nb::handle source, nb::handle num_groups, nb::handle weight, nb::handle bias,
                      nb::handle eps, nb::handle activation, nb::handle out);

void normalize(std::string_view over, nb::handle source, nb::handle weight, nb::handle bias,
               float epsilon, std::array<nb::handle, 3> results,
               std::optional<std::array<nb::handle, 3>> averages);

void batch_norm_backward(nb::handle gradient, nb::handle source, nb::handle weight,
                         nb::handle means, nb::handle spreads, std::optional<float> epsilon,
                         std::array<nb::handle, 3> results);

nb::object softmax(nb::handle source, nb::handle dim, bool log, nb::handle out);

// On views of one rank, whose batch axes broadcast; `key` is [..., keys, depth]. A mask is added,
// or else boolean. A query that sees no key gives zeros.
void attend(const Array& query, const Array& key, const Array& value,
            const std::optional<Array>& mask, bool is_causal, double scale, const Array& dst,
            const std::optional<Array>& log_sums = std::nullopt);

void attend_by_heads(std::array<nb::handle, 6> tensors, bool is_causal, double scale);
void bind_graph(nb::module_& module);
void bind_kernel(nb::module_& module);
void bind_spans(nb::module_& module);

nb::object attention(nb::handle queries, nb::handle keys, nb::handle values, nb::handle attn_mask,
                     bool is_causal, nb::handle scale, bool enable_gqa, nb::handle out);

nb::object lstm(const LstmArrays& arrays, bool reverse, bool training, nb::handle allocate);

void lstm_backward(const LstmArrays& arrays, const LstmArrays& gradients, bool reverse,
                   nb::handle saved);

}  // namespace tilednn::python
