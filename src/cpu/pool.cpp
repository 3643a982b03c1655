#include "cpu/pool.hpp"

#include <utility>

namespace tilednn::cpu {
namespace {

thread_local Pool::Route current_route;
constexpr Pool::Route kAlone{nullptr, 1};

/// Returns what `work` throws, since that must not reach the pool's own code.
std::exception_ptr run_routed(Pool::Route route, const auto& work) noexcept {
  const Pool::Route outer = std::exchange(current_route, route);
  std::exception_ptr failure;
  try {
    work();
  } catch (...) {
    failure = std::current_exception();
  }
  current_route = outer;
  return failure;
}

void rethrow(const std::exception_ptr& failure) {
  if (failure) std::rethrow_exception(failure);
}

}  // namespace

const Pool::Route& Pool::route() { return current_route; }

void Pool::submit(std::function<void()> work) {
  const int team = threads ? std::max(threads->get_num_threads(), 1) : 1;
  if (!is_asynchronous())
    return rethrow(
        run_routed(team == 1 || threads->get_in_parallel() ? kAlone : Route{this, team}, work));
  Lock lock(mutex_);
  waiting_.push_back(std::move(work));
  const uint64_t count = ++submitted_;
  lock.unlock();
  threads->parallel_for(
      team, [self = shared_from_this(), count, team](int, int) { self->serve(count, team); });
}

void Pool::wait() {
  if (threads) threads->wait();
  Lock lock(mutex_);
  changed_.wait(lock, [&, count = submitted_] { return finished_ >= count; });
  rethrow(std::exchange(failure_, nullptr));
}

void Pool::serve(uint64_t count, int team) {
  for (Lock lock(mutex_); finished_ < count;) {
    if (!has_leader_) {
      lead(lock, team);
    } else if (loop_.taken < loop_.parts) {
      run_part(lock);
    } else {
      changed_.wait(lock);
    }
  }
}

void Pool::lead(Lock& lock, int team) {
  has_leader_ = true;
  std::function<void()> work = std::move(waiting_.front());
  waiting_.pop_front();
  lock.unlock();
  const std::exception_ptr failure = run_routed({this, team}, std::exchange(work, nullptr));
  lock.lock();
  if (!failure_) failure_ = failure;
  has_leader_ = false;
  ++finished_;
  changed_.notify_all();
}

void Pool::run_part(Lock& lock) {
  const int part = loop_.taken++;
  lock.unlock();
  const std::exception_ptr failure = run_routed(kAlone, [&] { loop_.run(loop_.job, part); });
  lock.lock();
  if (failure) loop_.failure = failure;
  if (++loop_.done == loop_.parts) changed_.notify_all();
}

void Pool::run_loop(int parts, Part run, const void* job) {
  if (is_asynchronous()) {
    Lock lock(mutex_);
    loop_ = {run, job, parts};
    changed_.notify_all();
    while (loop_.taken < parts) run_part(lock);
    changed_.wait(lock, [&] { return loop_.done == parts; });
    return rethrow(loop_.failure);
  }
  std::exception_ptr first_failure;
  threads->parallel_for(parts, [&](int part, int) {
    if (const std::exception_ptr failure = run_routed(kAlone, [&] { run(job, part); })) {
      const Lock lock(mutex_);
      if (!first_failure) first_failure = failure;
    }
  });
  rethrow(first_failure);
}

}  // namespace tilednn::cpu
