// Resampling, `LINEAR` or nearest, or `BACKWARD` its transpose. Along an axis of m pixels that
// become n, result y lies at ((2 y + 1) m - n) / 2 n, which integers hold exactly.
#include "gather.cl"

typedef struct {
  Index begin, end;
} Range;

/// The first result y whose (2 y + 1) m reaches `bound`.
INLINE Index first_result(const Arguments* a, int i, Index bound) {
  return min(quotient(max(bound, (Index)0) + a->outputs[2 + i] - 1, a->units[i]), a->inputs[2 + i]);
}

/// Where result `y` lies, in steps of 1 / 2 n.
INLINE Index place_of(Index y, Index m, Index n) {
  return clamp((2 * y + 1) * m - n, (Index)0, (m - 1) * 2 * n);
}

/// The elements of `src` that have a part in output `x`, along sliding axis `i`.
INLINE Range sources_of(const Arguments* a, int i, Index x) {
  const Index inputs = a->inputs[2 + i], outputs = a->outputs[2 + i];
  if (inputs == 1 && outputs == 1) return (Range){0, 1};
  if (BACKWARD) {
    return (Range){first_result(a, i, (2 * x - LINEAR) * inputs + LINEAR),
                   first_result(a, i, (2 * x + 2 + LINEAR) * inputs)};
  }
  Index first = LINEAR ? place_of(x, inputs, outputs) : (2 * x + 1) * inputs;
  const bool is_between = take_digit(&first, a->units[i]) != 0;
  return (Range){first, first + 1 + (LINEAR && is_between)};
}

INLINE real weight_of(const Arguments* a, int i, Index x, Index source) {
  const Index inputs = a->inputs[2 + i], outputs = a->outputs[2 + i];
  if (!LINEAR || (inputs == 1 && outputs == 1)) return 1;
  const Index unit = 2 * (BACKWARD ? inputs : outputs);
  const Index distance = BACKWARD ? abs(place_of(source, outputs, inputs) - x * unit)
                                  : abs(place_of(x, inputs, outputs) - source * unit);
  return distance == 0 ? 1 : (unit - distance) * (1 / (real)unit);
}

#define EACH_SOURCE(source, range) for (Index source = range.begin; source < range.end; ++source)

KERNEL(resampling) {
  TAKE_ARGUMENTS;
  Index at[AXES];
  if (!find_run(a, at)) return;
  const Range deep = sources_of(a, 0, at[2]), across = sources_of(a, 2, at[4]);
  // A sum that starts from -0 copies either zero.
  const Sum zero = {BACKWARD ? 0 : -0.0f};
  UNROLL for (int r = 0; r < RUN; ++r) {
    if (r > 0 && !continue_run(a, at)) continue;
    const Range down = sources_of(a, 1, at[3]);
    Sum volume = zero;
    EACH_SOURCE(d, deep) {
      Sum plane = zero;
      EACH_SOURCE(h, down) {
        Sum line = zero;
        EACH_SOURCE(w, across) {
          const Index from[] = {at[0], at[1], d, h, w};
          line = plus(line, load_at(src, from), weight_of(a, 2, at[4], w));
        }
        plane = plus(plane, line.value, weight_of(a, 1, at[3], h));
      }
      volume = plus(volume, plane.value, weight_of(a, 0, at[2], d));
    }
    finish(a, volume.value, at);
  }
}
