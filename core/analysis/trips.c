#include "analysis/trips.h"

bool vv_bounds_trips(VvComparison test, int64_t x_step, int64_t y_step) {
    return (x_step == 0) != (y_step == 0) && vv_magnitude(x_step | y_step) <= VV_LARGEST_INDEX_STEP &&
           (test.relation != VV_EQUAL || test.negated);
}

// The test holds for `moving < limit`, `limit < moving` or their negations, or for `moving != limit`.
bool vv_nears_limit(VvComparison test, int64_t x_step, int64_t y_step) {
    bool is_upper_limit = (x_step != 0) != test.negated;
    return test.relation == VV_EQUAL || is_upper_limit == ((x_step | y_step) > 0);
}

VvTripBound vv_write_trip_bound(VvNumbering *out, VvComparison test, int64_t x_step, int64_t y_step) {
    VvRef moving = x_step ? test.x : test.y;
    VvRef limit = x_step ? test.y : test.x;
    int64_t step = x_step | y_step;
    bool excludes_limit = test.relation == VV_EQUAL || !test.negated;
    if (!vv_nears_limit(test, x_step, y_step)) {
        int64_t lowest = test.relation == VV_LESS ? INT64_MIN : 0;
        limit = vv_number_int(out, step > 0 ? vv_wrap_sub(lowest, 1) : lowest);
        excludes_limit = false;
    }
    VvRef gap =
        step > 0 ? vv_number2(out, VV_INT_SUB, limit, moving) : vv_number2(out, VV_INT_SUB, moving, limit);
    return (VvTripBound){vv_number_plus(out, gap, excludes_limit ? -1 : 0), vv_magnitude(step)};
}

VvRef vv_write_further_trips(VvNumbering *out, VvTripBound bound) {
    if (bound.step & (bound.step - 1))
        return vv_number_with(out, VV_UINT_MUL_HIGH, bound.distance, (int64_t)(UINT64_MAX / bound.step));
    return bound.step == 1 ? bound.distance
                           : vv_number_with(out, VV_UINT_RSHIFT, bound.distance, __builtin_ctzll(bound.step));
}
