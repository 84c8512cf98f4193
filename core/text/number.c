#include "text/number.h"

#include <inttypes.h>
#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define QUIET_NAN INT64_C(0x7FF8000000000000)

static double to_double(int64_t bits) {
    double value = 0;
    memcpy(&value, &bits, sizeof value);
    return value;
}

// Switches this thread alone. The "C" locale is a static object, so asking for it cannot fail.
static locale_t enter_c_locale(void) {
    return uselocale(newlocale(LC_ALL_MASK, "C", (locale_t)0));
}

static void leave_c_locale(locale_t previous) {
    freelocale(uselocale(previous));
}

const char *vv_scan_float(const char *text, int64_t *bits) {
    char *end = NULL;
    if (strncmp(text, "nan(", 4) == 0) {
        *bits = (int64_t)strtoull(text + 4, &end, 16);
        return *end == ')' && isnan(to_double(*bits)) ? end + 1 : text;
    }
    locale_t previous = enter_c_locale();
    double value = strtod(text, &end);
    leave_c_locale(previous);
    memcpy(bits, &value, sizeof value);
    return end;
}

void vv_format_float(int64_t bits, char text[VV_FLOAT_TEXT_BYTES]) {
    double value = to_double(bits);
    if (isnan(value)) {
        (void)snprintf(text, VV_FLOAT_TEXT_BYTES, bits == QUIET_NAN ? "nan" : "nan(0x%" PRIx64 ")",
                       (uint64_t)bits);
        return;
    }
    locale_t previous = enter_c_locale();
    for (int digits = 15; digits <= 17; digits++) {
        (void)snprintf(text, VV_FLOAT_TEXT_BYTES, "%.*g", digits, value);
        if (strtod(text, NULL) == value)
            break;
    }
    leave_c_locale(previous);
    if (!strpbrk(text, ".ei"))
        memcpy(text + strlen(text), ".0", sizeof ".0");
}
