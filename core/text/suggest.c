#include "text/suggest.h"

#include "ir/arithmetic.h"

#include <string.h>

enum { LONGEST = 48 };

// Edit distance in which swapping two neighbours is one edit.
static size_t distance_between(const char *a, size_t a_length, const char *b, size_t b_length) {
    size_t cost[LONGEST + 1][LONGEST + 1];
    for (size_t i = 0; i <= a_length; i++) {
        for (size_t j = 0; j <= b_length; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = i + j;
                continue;
            }
            size_t best = VV_MIN(cost[i - 1][j], cost[i][j - 1]) + 1;
            best = VV_MIN(best, cost[i - 1][j - 1] + (a[i - 1] != b[j - 1]));
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                best = VV_MIN(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = best;
        }
    }
    return cost[a_length][b_length];
}

void vv_consider(VvSuggestion *suggestion, const char *candidate) {
    size_t length = strlen(candidate);
    if (length > LONGEST || suggestion->length > LONGEST)
        return;
    size_t distance = distance_between(suggestion->word, suggestion->length, candidate, length);
    // Up to a third of the letters may be wrong.
    if (distance <= (length + 2) / 3 && (!suggestion->best || distance < suggestion->distance)) {
        suggestion->best = candidate;
        suggestion->distance = distance;
    }
}
