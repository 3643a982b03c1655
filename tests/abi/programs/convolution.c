// A convolution with layouts of the library's choice, reorders and a post-op, through the C API.
#include "client.h"

#define OK(call) CHECK((call) == dnnl_success)

static dnnl_engine_t engine;
static dnnl_stream_t stream;

static dnnl_memory_desc_t describe(int ndims, const dnnl_dim_t* dims, dnnl_format_tag_t tag) {
  dnnl_memory_desc_t md;
  OK(dnnl_memory_desc_create_with_tag(&md, ndims, dims, dnnl_f32, tag));
  return md;
}

static dnnl_memory_t hold(const_dnnl_memory_desc_t md, void* buffer) {
  dnnl_memory_t memory;
  OK(dnnl_memory_create(&memory, md, engine, buffer));
  return memory;
}

static void execute(dnnl_primitive_desc_t pd, int count, const dnnl_exec_arg_t* args) {
  dnnl_primitive_t primitive;
  OK(dnnl_primitive_create(&primitive, pd));
  OK(dnnl_primitive_desc_destroy(pd));
  OK(dnnl_primitive_execute(primitive, stream, count, args));
  OK(dnnl_stream_wait(stream));
  OK(dnnl_primitive_destroy(primitive));
}

static void reorder(dnnl_memory_t from, dnnl_memory_t to) {
  const_dnnl_memory_desc_t from_md, to_md;
  OK(dnnl_memory_get_memory_desc(from, &from_md));
  OK(dnnl_memory_get_memory_desc(to, &to_md));
  dnnl_primitive_desc_t pd;
  OK(dnnl_reorder_primitive_desc_create(&pd, from_md, engine, to_md, engine, NULL));
  execute(pd, 2, (dnnl_exec_arg_t[]){{DNNL_ARG_FROM, from}, {DNNL_ARG_TO, to}});
}

static dnnl_exec_arg_t allocate(const_dnnl_primitive_desc_t pd, int arg) {
  const_dnnl_memory_desc_t md = dnnl_primitive_desc_query_md(pd, dnnl_query_exec_arg_md, arg);
  return (dnnl_exec_arg_t){arg, hold(md, DNNL_MEMORY_ALLOCATE)};
}

int main(void) {
  OK(dnnl_engine_create(&engine, dnnl_cpu, 0));
  OK(dnnl_stream_create(&stream, engine, dnnl_stream_default_flags));
  fill_inputs();

  dnnl_post_ops_t relu;
  dnnl_primitive_attr_t attr;
  OK(dnnl_post_ops_create(&relu));
  OK(dnnl_post_ops_append_eltwise(relu, dnnl_eltwise_relu, 0, 0));
  OK(dnnl_primitive_attr_create(&attr));
  OK(dnnl_primitive_attr_set_post_ops(attr, relu));

  const dnnl_dims_t src_dims = {1, kInputs, kSide, kSide}, dst_dims = {1, kOutputs, kSide, kSide};
  const dnnl_dims_t weights_dims = {kOutputs, kInputs, 3, 3}, ones = {1, 1};
  const dnnl_format_tag_t any = dnnl_format_tag_any;
  dnnl_primitive_desc_t pd;
  OK(dnnl_convolution_forward_primitive_desc_create(
      &pd, engine, dnnl_forward_inference, dnnl_convolution_direct, describe(4, src_dims, any),
      describe(4, weights_dims, any), describe(1, weights_dims, any), describe(4, dst_dims, any),
      ones, NULL, ones, ones, attr));

  const dnnl_exec_arg_t args[] = {allocate(pd, DNNL_ARG_SRC), allocate(pd, DNNL_ARG_WEIGHTS),
                                  allocate(pd, DNNL_ARG_BIAS), allocate(pd, DNNL_ARG_DST)};
  reorder(hold(describe(4, src_dims, dnnl_nchw), src), args[0].memory);
  reorder(hold(describe(4, weights_dims, dnnl_oihw), weights), args[1].memory);
  reorder(hold(describe(1, weights_dims, dnnl_x), bias), args[2].memory);
  execute(pd, 4, args);
  reorder(args[3].memory, hold(describe(4, dst_dims, dnnl_nchw), dst));

  check_result();
  report();
}
