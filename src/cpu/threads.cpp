#include "cpu/threads.hpp"

#include <omp.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <atomic>
#include <exception>
#include <new>
#include <utility>

#include "cpu/crowding.hpp"
#include "cpu/pool.hpp"

namespace tilednn::cpu {
namespace {

/// About twice what it costs to wake a thread and wait for it.
constexpr double kLeastCyclesPerThread = 6000;

// An OpenMP runtime waits forever, in a forked child, for the threads that it had in the parent.
// Anyone in the process may have started them, so the test is whether there were other threads.
std::atomic<bool> forking_with_threads, threads_are_lost;

void before_fork() {
  struct stat tasks;
  constexpr nlink_t kLinksWithOneThread = 3;
  forking_with_threads = stat("/proc/self/task", &tasks) || tasks.st_nlink != kLinksWithOneThread;
}

void in_forked_child() { threads_are_lost = threads_are_lost || forking_with_threads; }

[[maybe_unused]] const int fork_watch = pthread_atfork(before_fork, nullptr, in_forked_child);

// It has no destructor, because a program may call in from its own, as it exits. The pages are
// returned through a key, which only the end of a thread triggers.
struct WorkingMemory {
  std::byte *base = nullptr, *top = nullptr;
};

thread_local WorkingMemory working_memory;
thread_local Crowding crowding;

void map_working_memory() {
  // A masked load at a row's padding starts before the first piece. Where that is unmapped, a CPU
  // takes a slow path, and qemu faults.
  static constexpr size_t kMargin = 4096, kMapped = kMargin + Arena::kBytes;
  static const pthread_key_t owner = [] {
    pthread_key_t key;
    const auto unmap = [](void* pages) {
      munmap(pages, kMapped);
      working_memory = {};
    };
    if (pthread_key_create(&key, unmap) != 0) throw std::bad_alloc();
    return key;
  }();
  void* pages = mmap(nullptr, kMapped, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) throw std::bad_alloc();
  pthread_setspecific(owner, pages);
  working_memory.base = working_memory.top = static_cast<std::byte*>(pages) + kMargin;
}

}  // namespace

int threads_for(double cycles) {
  if (cycles < 2 * kLeastCyclesPerThread) return 1;
  int available = Pool::route().threads;
  if (available == 0) available = threads_are_lost || omp_in_parallel() ? 1 : omp_get_max_threads();
  return static_cast<int>(std::min<double>(available, cycles / kLeastCyclesPerThread));
}

void run_on_threads(int parts, void (*run)(const void*, int), const void* job) {
  if (Pool* pool = Pool::route().pool) return pool->run_loop(parts, run, job);
  Crowding& account = crowding;
  int first = 0;
  while (first < parts && account.favours_caller()) run(job, first++);
  if (first == parts) return;

  std::exception_ptr failure;
  const auto start = Crowding::Clock::now();
  Crowding::Clock::duration own{};
  int own_parts = 0;
  // The whole team takes part even in a short job: runtimes end and restart threads when a team's
  // size changes.
#pragma omp parallel
  {
    const int thread = omp_get_thread_num(), threads = omp_get_num_threads();
    const auto begun = thread == 0 ? Crowding::Clock::now() : Crowding::Clock::time_point();
    for (int part = first + thread; part < parts; part += threads) {
      try {
        run(job, part);
      } catch (...) {
#pragma omp critical(tilednn_failure)
        failure = std::current_exception();
      }
    }
    if (thread == 0) {
      own = Crowding::Clock::now() - begun;
      own_parts = static_cast<int>(ceil_div(parts - first, threads));
    }
  }
  account.record(start, own, own_parts, parts - first);
  if (failure) std::rethrow_exception(failure);
}

Arena::Arena() {
  WorkingMemory& memory = working_memory;
  if (!memory.base) [[unlikely]]
    map_working_memory();
  top_ = &memory.top;
  start_ = memory.top;
  end_ = memory.base + kBytes;
#ifdef __SANITIZE_ADDRESS__
  end_ = start_;  // Every piece spills to the heap, where an overrun is seen.
#endif
}

void* Arena::spill(size_t bytes) {
  auto* piece = new Spilled[1 + bytes / sizeof(Spilled)];
  piece->next = std::exchange(spilled_, piece);
  return piece + 1;
}

void Arena::free_spilled() {
  while (spilled_) delete[] std::exchange(spilled_, spilled_->next);
}

}  // namespace tilednn::cpu
