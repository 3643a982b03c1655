// The kernel `NAME`, which sums over the taps of each output's window. The file that includes this
// one defines
//
//     Element fetch(a, at)               never called on padding
//     Total nothing()
//     Total add(a, Total, Element, Tap)  in any order of taps
//     void record(a, Total, at)
//
// A run loads a line of elements at a time, which serves `SHARED_TAPS` taps of each of its outputs.
// It may add an element of zeros for padding, unless it `SKIPS_PADDING`.
#include "taps.cl"

#define LINE ((RUN - 1) * HOP + SHARED_TAPS)
#define EACH_TAP(walk, first, i)               \
  for (Walk walk = first; walk.tap < walk.end; \
       walk.tap += a->tap_steps[i], walk.source += a->source_steps[i])

INLINE void add_line(const Arguments* a, Index* from, Index first_tap, Total* totals) {
  Element line[LINE] = {0};
  bool inside[LINE];
  UNROLL for (int i = 0; i < LINE; ++i, from[RUN_AXIS] += a->spacing) {
    inside[i] = RUN == 1 || (from[RUN_AXIS] >= 0 && from[RUN_AXIS] < a->inputs[RUN_AXIS]);
    if (inside[i]) line[i] = fetch(a, from);
  }
  UNROLL for (int t = 0; t < SHARED_TAPS; ++t) {
    Tap tap = {first_tap + t * a->tap_strides[RUN_AXIS + 1]};
#ifdef weights_type
    tap.weight = load(weights, tap.index);
#endif
    UNROLL for (int r = 0; r < RUN; ++r) {
      const int i = r * HOP + (TRANSPOSED ? SHARED_TAPS - 1 - t : t);
#ifdef SKIPS_PADDING
      if (!inside[i]) continue;
#endif
      totals[r] = add(a, totals[r], line[i], tap);
    }
  }
}

KERNEL(NAME) {
  TAKE_ARGUMENTS;
  Index at[AXES];
  if (!find_run(a, at)) return;
  Index group = at[1];
  const Index output = take_digit(&group, a->group_outputs);
  const Walk deep = walk_of(a, 0, at[2], 0), across = walk_of(a, 2, at[4], 0);
  const Index line_start =
      TRANSPOSED ? at[3] + a->paddings[1] - (SHARED_TAPS - 1) : at[3] * HOP - a->paddings[1];
  const Walk down = SHARED_TAPS > 1 ? (Walk){0, 1, line_start} : walk_of(a, 1, at[3], RUN - 1);

  Total totals[RUN];
  UNROLL for (int r = 0; r < RUN; ++r) totals[r] = nothing();
  for (Index input = 0; input < a->group_inputs; ++input) {
    EACH_TAP(d, deep, 0) EACH_TAP(h, down, 1) EACH_TAP(w, across, 2) {
      Index from[] = {at[0], group * a->group_inputs + input, d.source, h.source, w.source};
      const Index tap[] = {group, output, input, d.tap, h.tap, w.tap};
      add_line(a, from, offset_of(tap, a->tap_strides, 6), totals);
    }
  }
  UNROLL for (int r = 0; r < RUN; ++r) {
    if (r == 0 || continue_run(a, at)) record(a, totals[r], at);
  }
}
