#include "oracle/inputs/temper.h"

enum { FIRST_FEW = 6 };

VvTemper vv_draw_temper(VvRandom *random, bool plain, uint32_t iterations, uint32_t step) {
    VvWish usual = vv_one_in(random, 2) ? VV_WISH_FAIL : VV_WISH_PASS;
    switch (plain ? 0 : vv_random_below(random, 10)) {
    case 0:
    case 1: return (VvTemper){usual, .odds = 2};
    case 2: return (VvTemper){.usual = VV_WISH_NOTHING};
    case 3: return (VvTemper){.usual = usual};
    case 4: return (VvTemper){usual, .odds = step + 2, .tosses_until = FIRST_FEW};
    case 5: return (VvTemper){usual, .odds = step + 2};
    case 6: return (VvTemper){usual, .odds = step + 2, .stays = true};
    // An arm that falls silent leaves the rest of its array unmapped, from the next page on.
    case 7: return (VvTemper){usual, .tosses_until = FIRST_FEW};
    default: return (VvTemper){usual, .tosses_until = vv_random_below(random, iterations + 1)};
    }
}

VvWish vv_next_wish(VvTemper *temper, VvRandom *random, uint64_t iteration) {
    uint32_t odds = iteration < temper->tosses_until ? 2 : temper->odds;
    if (odds == 0 || !vv_one_in(random, odds))
        return temper->usual;
    VvWish other = temper->usual == VV_WISH_FAIL ? VV_WISH_PASS : VV_WISH_FAIL;
    if (temper->stays)
        temper->usual = other;
    return other;
}
