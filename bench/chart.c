#include "bench/chart.h"

#include "ir/arithmetic.h"

#include <math.h>
#include <stdlib.h>

enum { WIDTH = 720, TOP = 50, ROW = 18, PARITY_X = 250, DOUBLING = 80, DOUBLINGS = 5 };

static int by_falling_ratio(const void *left, const void *right) {
    return VV_ORDER(((const VvBar *)right)->ratio, ((const VvBar *)left)->ratio);
}

void vv_write_chart(FILE *out, const char *title, VvBar *bars, size_t count) {
    qsort(bars, count, sizeof *bars, by_falling_ratio);
    size_t bottom = TOP + ROW * count;
    (void)fprintf(
        out,
        "<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%zu' font-family='sans-serif' "
        "font-size='12'>\n"
        "<rect width='100%%' height='100%%' fill='white'/>\n<text x='10' y='20' font-size='14'>%s</text>\n",
        WIDTH, bottom + ROW, title);
    for (int k = -1; k <= DOUBLINGS; k++)
        (void)fprintf(
            out, "<path d='M%d %d V%zu' stroke='%s'/><text x='%d' y='%d' text-anchor='middle'>%gx</text>\n",
            PARITY_X + k * DOUBLING, TOP, bottom, k ? "#ddd" : "black", PARITY_X + k * DOUBLING, TOP - 6,
            ldexp(1, k));
    for (size_t k = 0; k < count; k++) {
        double length = log2(bars[k].ratio) * (double)DOUBLING;
        size_t y = TOP + ROW * k;
        (void)fprintf(
            out,
            "<text x='10' y='%zu'>%s</text><rect x='%.1f' y='%zu' width='%.1f' height='12' fill='%s'/>"
            "<text x='%.1f' y='%zu'>%.2f</text>\n",
            y + 13, bars[k].name, (double)PARITY_X + fmin(length, 0), y + 3, fabs(length),
            length < 0 ? "#d95f02" : "#1b7bb8", (double)PARITY_X + fmax(length, 0) + 4, y + 13,
            bars[k].ratio);
    }
    (void)fprintf(out, "</svg>\n");
}
