// Graphs with a user's OpenCL events and allocator.
#include "gpu_objects.hpp"
#include "graph_products.hpp"

// After the choice of OpenCL's version.
#include <oneapi/dnnl/dnnl_graph_ocl.hpp>

namespace harness {
namespace {

TEST(GpuGraph, WaitsForEventsAndForConstantsThatAnotherStreamPrepares) {
  const CacheCapacity capacity(gpu(), 1);
  TwoProducts products(gpu());
  const Filled x(products.x, gpu(), 1), w(products.w, gpu(), 0);
  const Filled results[]{{products.y, gpu(), 7}, {products.y, gpu(), 7}};
  cl_event gate = cl().clCreateUserEvent(interop::get_context(gpu()), nullptr);
  dnnl::stream streams[]{dnnl::stream(gpu()), dnnl::stream(gpu())};
  cl_event done[2];
  for (const int i : {0, 1}) {
    std::vector outputs{results[i].tensor};
    done[i] = graph::ocl_interop::execute(products.compiled, streams[i], {x.tensor, w.tensor},
                                          outputs, std::vector(1 - i, gate));
  }
  w.fill(2);
  cl().clSetUserEventStatus(gate, CL_COMPLETE);
  ASSERT_EQ(cl().clWaitForEvents(2, done), CL_SUCCESS);
  for (const Filled& result : results) EXPECT_EQ(result.value(), 4 * 256);
  for (cl_event event : {gate, done[0], done[1]}) cl().clReleaseEvent(event);
}

int live = 0;

graph::allocator counting_allocator() {
  return graph::ocl_interop::make_allocator(
      [](size_t bytes, size_t, cl_device_id, cl_context context) -> void* {
        ++live;
        return cl().clCreateBuffer(context, CL_MEM_READ_WRITE, bytes, nullptr, nullptr);
      },
      [](void* buffer, cl_device_id, cl_context, cl_event) {
        --live;
        cl().clReleaseMemObject(static_cast<cl_mem>(buffer));
      });
}

TEST(GpuGraph, GivesBuffersBackToTheAllocatorOnlyOnceTheyAreIdle) {
  const CacheCapacity capacity(gpu(), 1);
  cl_device_id device = interop::get_device(gpu());
  cl_context context = interop::get_context(gpu());
  for (const dnnl::engine& engine :
       {graph::make_engine_with_allocator(dnnl::engine::kind::gpu, 0, counting_allocator()),
        graph::ocl_interop::make_engine_with_allocator(device, context, counting_allocator(),
                                                       interop::get_engine_cache_blob(gpu()))}) {
    dnnl::stream stream(engine);
    Gate gate(stream);
    {
      const TwoProducts products(engine);
      const Filled x(products.x, engine, 1), w(products.w, engine, 1);
      products.compiled.execute(stream, {x.tensor, w.tensor}, {{products.y, engine}});
    }
    EXPECT_EQ(live, 3) << "the output, the scratchpad and the constants";
    gate.open();
    stream.wait();
    EXPECT_EQ(live, 0);
  }
}

}  // namespace
}  // namespace harness
