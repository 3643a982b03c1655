// Moves a few vectors between registers and a plate of any type.
#pragma once

#include "cpu/kernels/pass.hpp"
#include "cpu/kernels/runs.hpp"

/// Over the registers of a strip that lies at an `At`.
#define TILEDNN_FOR_STRIP \
  TILEDNN_UNROLL          \
  for (int i = 0; i < At::kVectors; ++i)

HWY_BEFORE_NAMESPACE();
namespace tilednn::cpu::TILEDNN_ISA {

/// Where a strip lies: so many `vectors` of `count` values each, along a row or down the rows.
// NOLINTBEGIN(readability-identifier-naming): what this fixes, `Ragged` varies
template <int kHeld, bool kDown>
struct Whole {
  static constexpr int kVectors = kHeld, vectors = kHeld;
  static constexpr Dim count = kLanes;
  static constexpr bool is_down = kDown, kIsRagged = false, kIsRun = !kDown;
  Dim row, col;
};
// NOLINTEND(readability-identifier-naming)

struct Ragged {
  static constexpr int kVectors = 8;
  static constexpr bool kIsRagged = true, kIsRun = false;
  int vectors;
  Dim count;
  bool is_down;
  Dim row, col;
};

/// Calls `visit` with the trait of a type.
HWY_INLINE void with_trait(Held type, const auto& visit) {
  if constexpr (std::is_same_v<Real, float>) {
    if (HWY_UNLIKELY(type != Held::kReal)) {
      if (type == Held::kBf16) return visit(Element<dnnl_bf16>());
      asm("" : "+r"(type));  // or the compiler would take the common types through a slow table too
      if (type == Held::kU8) return visit(Element<dnnl_u8>());
      if (type == Held::kS8) return visit(Element<dnnl_s8>());
      return type == Held::kF16 ? visit(Element<dnnl_f16>()) : visit(Element<dnnl_s32>());
    }
  }
  visit(Native<Real>());
}

template <class T, class At>
HWY_INLINE void prefetch_strip(const T* start, Dim step, Dim ahead, const At&) {
  if (At::kIsRagged || ahead == 0) return;
  constexpr int kInLine = At::kIsRun ? std::max<int>(64 / sizeof(T) / kLanes, 1) : 1;
  TILEDNN_FOR_STRIP {
    if (i % kInLine == 0) __builtin_prefetch(start + ahead + i * step);
  }
}

// Without cheap masks, parts of vectors pass through memory, by loops that all plates share.

[[maybe_unused]] static HWY_NOINLINE HWY_FLATTEN void load_parts(const Plate& from,
                                                                 const Ragged& at, Real* to) {
  with_trait(from.type, [&]<class E>(E) HWY_ATTR {
    for (int i = 0; i < at.vectors; ++i)
      hn::Store(load_elements<E>(from.at<typename E::Code>(at.row + i, at.col), 0, at.count), d,
                to + i * kLanes);
  });
}

[[maybe_unused]] static HWY_NOINLINE HWY_FLATTEN void store_parts(const Real* from, const Plate& to,
                                                                  const Ragged& at) {
  with_trait(to.type, [&]<class E>(E) HWY_ATTR {
    for (int i = 0; i < at.vectors; ++i)
      store_elements<E>(hn::Load(d, from + i * kLanes), to.at<typename E::Code>(at.row + i, at.col),
                        0, at.count);
  });
}

/// Calls `take(i, values)` on each vector of a strip.
template <class At>
HWY_INLINE void read_strip(const Plate& from, const At& at, const auto& take) {
  const auto each = [&](const auto& value) HWY_ATTR {
    TILEDNN_FOR_STRIP {
      if (i == at.vectors) break;
      take(i, value(i));
    }
  };
  if (from.col_stride == 0) {
    const Real* first = from.at<Real>(at.row, 0);
    const Dim step = at.is_down ? from.row_stride : 0;
    const Vector repeated = hn::Set(d, *first);
    return each([&](int i)
                    HWY_ATTR { return At::kIsRun ? repeated : hn::Set(d, first[i * step]); });
  }
  if constexpr (!kHasCheapMasks && At::kIsRagged) {
    if (at.count < kLanes) {
      HWY_ALIGN Real parts[At::kVectors * kLanes];
      load_parts(from, at, parts);
      return each([&](int i) HWY_ATTR { return hn::Load(d, parts + i * kLanes); });
    }
  }
  with_trait(from.type, [&]<class E>(E) HWY_ATTR {
    using Code = typename E::Code;
    const Code* codes = from.at<Code>(at.row, at.col);
    const Dim step = at.is_down ? from.row_stride : kLanes;
    prefetch_strip(codes, step, from.ahead, at);
    each([&](int i) HWY_ATTR {
      if constexpr (kHasCheapMasks && At::kIsRagged) {
        return E::decode(hn::LoadN(Lanes<Code>(), codes + i * step, at.count));
      } else if constexpr (kRunOf<E> == 2 && At::kIsRun) {
        return load_of_pair(codes + (i & -2) * kLanes, i % 2);
      } else {
        return load_elements<E>(codes + i * step, 0);
      }
    });
  });
}

/// Stores the codes of one vector or more of a strip, from its `first` on.
template <class V, class Code, class At>
HWY_INLINE void write_each(V codes, Code* to, Dim step, int first, const At& at) {
  const hn::DFromV<V> tag;
  if (first >= at.vectors) return;
  if constexpr (constexpr int kVectors = hn::MaxLanes(tag) / kLanes; kVectors > 1) {
    const hn::Half<hn::DFromV<V>> half;
    write_each(hn::LowerHalf(half, codes), to, step, first, at);
    write_each(hn::UpperHalf(half, codes), to, step, first + kVectors / 2, at);
  } else if constexpr (kHasCheapMasks && At::kIsRagged) {
    // g++ 12 would fuse the half with a masked store, into one that faults on masked lanes too.
    asm("" : "+v"(codes.raw));
    hn::StoreN(codes, tag, to + first * step, at.count);
  } else {
    hn::StoreU(codes, tag, to + first * step);
  }
}

template <class At>
HWY_INLINE void write_strip(const Vector* values, const Plate& to, const At& at, Storing how) {
  if constexpr (!kHasCheapMasks && At::kIsRagged) {
    if (at.count < kLanes) {
      HWY_ALIGN Real parts[At::kVectors * kLanes];
      TILEDNN_FOR_STRIP hn::Store(values[i], d, parts + i * kLanes);
      return store_parts(parts, to, at);
    }
  }
  with_trait(to.type, [&]<class E>(E) HWY_ATTR {
    auto* codes = to.at<typename E::Code>(at.row, at.col);
    const Dim step = at.is_down ? to.row_stride : kLanes;
    prefetch_strip(codes, step, to.ahead, at);
    if constexpr (At::kIsRun) {
      store_runs<E, At::kVectors>(values, codes, how);
    } else {
      TILEDNN_FOR_STRIP {
        if (i >= at.vectors) break;
        if (i % kRunOf<E> == 0)
          write_each(encode_run<E>(values + i, how == Storing::kNative), codes, step, i, at);
      }
    }
  });
}

}  // namespace tilednn::cpu::TILEDNN_ISA
HWY_AFTER_NAMESPACE();
