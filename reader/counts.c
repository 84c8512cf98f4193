#include "reader/counts.h"

#include <stdlib.h>

bool vv_parse_count(const char *text, VvCount *count) {
    static const char *const spellings[][2] = {[VV_AT_ENTRY] = {"entry ", ":"},
                                               [VV_AT_LABEL] = {"TargetToken(", "):"},
                                               [VV_AT_BRIDGE] = {"bridge ", ":"}};
    for (size_t kind = 0; kind < VV_COUNT(spellings); kind++) {
        const char *start = strstr(text, spellings[kind][0]);
        if (!start)
            continue;
        const char *digits = start + strlen(spellings[kind][0]);
        char *end = NULL;
        count->counter = (VvCounter){kind, strtoull(digits, &end, 10)};
        if (end == digits || !vv_span_starts(vv_span(end), spellings[kind][1]))
            continue;
        digits = vv_skip_blanks(end + strlen(spellings[kind][1]));
        count->passes = (uint64_t)strtoll(digits, &end, 10);
        if (vv_is_digit(*digits) && !*vv_skip_blanks(end))
            return true;
    }
    return false;
}
