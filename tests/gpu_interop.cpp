// A user's own OpenCL context, queue, buffers and events.
#include "gpu_objects.hpp"

namespace harness {
namespace {

class GpuInterop : public testing::Test {
 protected:
  void TearDown() override { cl().clReleaseContext(context); }

  // Its queue has no other owner.
  dnnl::stream new_stream(cl_command_queue_properties properties) const {
    cl_command_queue queue = cl().clCreateCommandQueue(context, device, properties, nullptr);
    dnnl::stream stream = interop::make_stream(engine, queue);
    EXPECT_EQ(interop::get_command_queue(stream), queue);
    cl().clReleaseCommandQueue(queue);
    return stream;
  }

  cl_device_id device = interop::get_device(gpu());
  cl_context context = new_context();
  dnnl::engine engine = interop::make_engine(device, context);
};

TEST_F(GpuInterop, WorksBetweenTheUsersOwnCommands) {
  EXPECT_EQ(interop::get_context(engine), context);
  const dnnl::stream stream = new_stream(0);
  cl_command_queue queue = interop::get_command_queue(stream);
  cl_mem buffer = cl().clCreateBuffer(context, CL_MEM_READ_WRITE, 12, nullptr, nullptr);
  dnnl::memory row = interop::make_memory(dense({2}), engine, buffer);
  cl().clReleaseMemObject(buffer);
  EXPECT_EQ(interop::get_mem_object(row), buffer);
  EXPECT_EQ(interop::get_memory_kind(row), interop::memory_kind::buffer);

  Floats values{1, 2, 3};
  cl().clEnqueueWriteBuffer(queue, buffer, false, 0, 12, values.data(), 0, nullptr, nullptr);
  dnnl::eltwise_forward(line_on(engine, 2)).execute(stream, in_place(row));
  cl().clEnqueueReadBuffer(queue, buffer, true, 0, 12, values.data(), 0, nullptr, nullptr);
  EXPECT_EQ(values, (Floats{3, 5, 3}));

  interop::set_mem_object(row, interop::get_mem_object(row_on(engine, {8, 9})));
  EXPECT_EQ(fetched(row), (Floats{8, 9}));
}

TEST_F(GpuInterop, WaitsForEventsAndKeepsOrderOnAnyQueue) {
  const dnnl::eltwise_forward line(line_on(engine, 1000));
  for (const int properties : {0, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE}) {
    const dnnl::stream stream = new_stream(properties);
    const dnnl::memory row = row_on(engine, Floats(1000, 0));
    cl_event start = cl().clCreateUserEvent(context, nullptr);
    std::vector events{start, interop::execute(line, stream, in_place(row), {start})};
    for (int round = 1; round < 10; ++round)
      events.push_back(interop::execute(line, stream, in_place(row)));

    cl_int status = CL_COMPLETE;
    cl().clGetEventInfo(events.back(), CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status,
                        nullptr);
    EXPECT_GT(status, CL_COMPLETE);
    cl().clSetUserEventStatus(start, CL_COMPLETE);
    cl().clWaitForEvents(1, &events.back());
    EXPECT_TRUE(fetched(row) == Floats(1000, 1023));
    for (cl_event event : events) cl().clReleaseEvent(event);
  }
}

TEST_F(GpuInterop, ProfilesIfTheQueueDoes) {
  dnnl::stream stream = new_stream(CL_QUEUE_PROFILING_ENABLE);
  dnnl::eltwise_forward(line_on(engine, 2)).execute(stream, in_place(row_on(engine, {1, 2})));
  EXPECT_EQ(dnnl::get_profiling_data(stream, dnnl::profiling_data_kind::time).size(), 1u);
}

TEST_F(GpuInterop, EnginesOfOneContextShareMemoryAndStreams) {
  std::vector blob = interop::get_engine_cache_blob(engine);
  EXPECT_FALSE(interop::get_engine_cache_blob_id(device).empty());
  const dnnl::engine twin = interop::make_engine(device, context, blob);
  const dnnl::memory copy = interop::make_memory(dense({2}), twin, interop::memory_kind::buffer);
  dnnl::stream stream(twin);
  queue_reorder(stream, row_on(engine, {1, 2}), copy);
  stream.wait();
  EXPECT_EQ(fetched(copy), (Floats{1, 2}));
  ++blob.back();
  EXPECT_INVALID("damaged", interop::make_engine(device, context, blob));
}

TEST_F(GpuInterop, GivesTheContextBack) {
  const auto references = [&] {
    cl_uint count = 0;
    cl().clGetContextInfo(context, CL_CONTEXT_REFERENCE_COUNT, sizeof count, &count, nullptr);
    return count;
  };
  dnnl::memory last(dense({2}), engine);
  {
    const dnnl::stream stream(engine);
    const dnnl::eltwise_forward line(line_on(engine, 2));
  }
  engine = {};
  EXPECT_EQ(interop::get_context(last.get_engine()), context);
  last = {};
  EXPECT_EQ(references(), 1u);
}

TEST_F(GpuInterop, AnImageIsNoBuffer) {
  const cl_image_format format{CL_RGBA, CL_FLOAT};
  const cl_image_desc sizes{CL_MEM_OBJECT_IMAGE2D, 4, 4};
  cl_mem image = cl().clCreateImage(context, CL_MEM_READ_WRITE, &format, &sizes, nullptr, nullptr);
  if (!image) GTEST_SKIP() << "the device has no images";
  EXPECT_INVALID("must be a buffer", interop::make_memory(dense({2}), engine, image));
  cl().clReleaseMemObject(image);
}

TEST_F(GpuInterop, ADriverWithAnEmptyTableIsRefused) {
  const cl_icd_dispatch empty{}, *object = &empty;
  EXPECT_TRUE(fails_with(dnnl_unimplemented, "has no clGetContextInfo", [&] {
    interop::make_engine(device, reinterpret_cast<cl_context>(&object));
  }));
}

TEST_F(GpuInterop, MistakesAreNamed) {
  const dnnl::stream stream = new_stream(0);
  EXPECT_INVALID("queue is not", interop::make_stream(gpu(), interop::get_command_queue(stream)));
  EXPECT_INVALID("null", interop::make_engine(device, nullptr));
  EXPECT_INVALID("not a GPU's", interop::get_context(cpu()));
  EXPECT_INVALID("not a GPU's", interop::get_command_queue(dnnl::stream(cpu())));
  EXPECT_INVALID("not on a GPU", interop::get_mem_object(row_on(cpu(), {1})));
  EXPECT_INVALID("`deps`", interop::execute(dnnl::eltwise_forward(line_on(engine, 1)), stream,
                                            in_place(row_on(engine, {1})), {nullptr}));
  EXPECT_UNIMPLEMENTED("shared memory",
                       interop::make_memory(dense({1}), engine, interop::memory_kind::usm));
}

}  // namespace
}  // namespace harness
