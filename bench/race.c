// Races loops against the same ones from gcc and clang, and at AVX-512 also against our AVX2 code.
#include "bench/chart.h"
#include "bench/entrant.h"
#include "bench/summary.h"
#include "oracle/api/own_optimizer.h"
#include "oracle/check/check.h"
#include "oracle/check/options.h"
#include "oracle/run/native.h"
#include "oracle/support/clock.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define USAGE "race [--quick] [--long] [--chart OUT.svg] [--clang-ms MS] ISA PEER_FOLDER LOOP.trace..."

// A busy neighbour slows a core for seconds on end, so each loop's races are spread over the whole run.
enum { SWEEPS = 6, LONG_SWEEPS = 2, LONG_ROUNDS = 20 };
// A quick race shares its rounds among the loops, so that a few loops get figures as steady as a full race's.
enum { QUICK_SWEEPS = 3, QUICK_ROUNDS = 300, FEWEST_ROUNDS = 4 };

typedef struct Request {
    bool is_quick; // no proofs, no scalar rivals, and few rounds
    bool has_long; // a quick race has the runs of a million iterations too
    const char *chart;
    double clang_ms;
    VvIsa isa;
    const char *peers;
    char **paths;
    size_t count;
} Request;

typedef enum Figure { RATIO, NANOSECONDS, LANES, COMPILE_US, PROOF_MS, CONFIRMATION_MS, FIGURES } Figure;

// The races in which a column is shown.
enum { AVX2 = 1, WIDE = 2, QUICK = 4, FULL = AVX2 | WIDE, ALL = FULL | QUICK };
enum { SCALAR = 1 << BENCH_SCALAR, OURS = 1 << BENCH_OURS, OUR_AVX2 = 1 << BENCH_OUR_AVX2 };

typedef struct Column {
    const char *title;
    unsigned shown;
    Figure figure;
    BenchSetting setting;
    uint32_t rivals;  // a RATIO is the least time of these,
    uint32_t subject; // over that of this one
} Column;

static const Column all_columns[] = {
    {"Lanes", QUICK, LANES, BENCH_USUAL, 0, 0},
    {"Time, ns", QUICK, NANOSECONDS, BENCH_USUAL, 0, OURS},
    {"vs scalar", FULL, RATIO, BENCH_USUAL, SCALAR, OURS},
    {"vs gcc", FULL, RATIO, BENCH_USUAL, BENCH_ANY_GCC, OURS},
    {"vs clang", FULL, RATIO, BENCH_USUAL, BENCH_ANY_CLANG, OURS},
    {"vs the faster", ALL, RATIO, BENCH_USUAL, BENCH_ANY_PEER, OURS},
    {"n = 7", ALL, RATIO, BENCH_AT_7, BENCH_ANY_PEER, OURS},
    {"n = 20", ALL, RATIO, BENCH_AT_20, BENCH_ANY_PEER, OURS},
    {"n = 100", ALL, RATIO, BENCH_AT_100, BENCH_ANY_PEER, OURS},
    {"16 bytes off", ALL, RATIO, BENCH_SKEWED, BENCH_ANY_PEER, OURS},
    {"vs our AVX2", WIDE | QUICK, RATIO, BENCH_USUAL, OUR_AVX2, OURS},
    {"n = 7", WIDE | QUICK, RATIO, BENCH_AT_7, OUR_AVX2, OURS},
    {"n = 20", WIDE | QUICK, RATIO, BENCH_AT_20, OUR_AVX2, OURS},
    {"n = 100", WIDE | QUICK, RATIO, BENCH_AT_100, OUR_AVX2, OURS},
    {"n = 1,000,000", WIDE | QUICK, RATIO, BENCH_LONG, OUR_AVX2, OURS},
    {"Scalar vs gcc -O2", AVX2, RATIO, BENCH_USUAL, 1 << BENCH_GCC_SCALAR, SCALAR},
    {"Compile, µs", FULL, COMPILE_US, BENCH_USUAL, 0, 0},
    {"Proof, ms", FULL, PROOF_MS, BENCH_USUAL, 0, 0},
    {"Confirmation, ms", FULL, CONFIRMATION_MS, BENCH_USUAL, 0, 0},
};

typedef struct Row {
    BenchEntrant entrant;
    double figures[FIGURES]; // from COMPILE_US on
} Row;

typedef struct Table {
    Column columns[VV_COUNT(all_columns)];
    size_t column_count;
    Row *rows;
    size_t row_count;
    bool is_padded; // for a terminal
} Table;

static Request read_request(int argc, char **argv) {
    Request request = {0};
    int at = 1;
    for (; at + 1 < argc && argv[at][0] == '-'; at++) {
        if (strcmp(argv[at], "--quick") == 0)
            request.is_quick = true;
        else if (strcmp(argv[at], "--long") == 0)
            request.has_long = true;
        else if (strcmp(argv[at], "--chart") == 0)
            request.chart = argv[++at];
        else if (strcmp(argv[at], "--clang-ms") == 0)
            request.clang_ms = strtod(argv[++at], NULL);
        else
            bench_fail("usage", USAGE);
    }
    if (argc - at < 3)
        bench_fail("usage", USAGE);
    for (request.isa = VV_ISA_AVX2; strcmp(vv_isa_names[request.isa], argv[at]) != 0; request.isa++)
        if (!vv_isa_names[request.isa + 1])
            bench_fail(argv[at], "expected avx2 or a later instruction set");
    request.peers = argv[at + 1];
    request.paths = &argv[at + 2];
    request.count = (size_t)(argc - at - 2);
    return request;
}

static void choose_columns(Table *table, const Request *request) {
    bool is_wide = request->isa > VV_ISA_AVX2;
    unsigned full = is_wide ? WIDE : AVX2;
    for (size_t k = 0; k < VV_COUNT(all_columns); k++) {
        const Column *column = &all_columns[k];
        if (column->shown & (request->is_quick ? QUICK : full) && (is_wide || column->rivals != OUR_AVX2) &&
            (column->setting != BENCH_LONG || request->has_long || !request->is_quick))
            table->columns[table->column_count++] = *column;
    }
}

// The fastest of five, as bench/run takes for clang.
static double compile_microseconds(const BenchLoop *loop, const VvOptions *options) {
    enum { COMPILATIONS = 5 };
    double fastest = INFINITY;
    for (int k = 0; k < COMPILATIONS; k++) {
        VvArena arena = {0};
        double start = vv_seconds();
        vv_compile(&arena, loop->source, options);
        fastest = fmin(fastest, vv_seconds() - start);
        vv_arena_release(&arena);
    }
    return fastest * 1e6;
}

static void prove(Row *row, VvIsa isa) {
    VvArena arena = {0};
    const BenchLoop *loop = &row->entrant.loop;
    VvCheckOptions options = {.optimizer = &vv_own_optimizer,
                              .compile = vv_default_options_for(isa),
                              .skip_runs = true,
                              .confirmer = vv_confirmer_new(NULL)}; // so that its cache is empty
    VvReport report = vv_check(&arena, loop->source, &options);
    vv_confirmer_free(options.confirmer);
    if (report.verdict != VV_PROVED || report.machine_verdict != VV_PROVED ||
        !vv_is_confirmed(&report.confirmation))
        bench_fail(loop->name,
                   vv_arena_printf(&arena, "%s, machine code %s, %s", vv_verdict_name(report.verdict),
                                   vv_verdict_name(report.machine_verdict),
                                   vv_confirmation_text(&arena, &report.confirmation)));
    row->figures[COMPILE_US] = compile_microseconds(loop, &options.compile);
    row->figures[PROOF_MS] = report.proof_ms;
    row->figures[CONFIRMATION_MS] = report.confirmation.ms;
    vv_arena_release(&arena);
}

// Races the rivals that the table's columns need in some setting.
static void race(const Table *table, Row *row, BenchSetting setting, uint32_t rounds) {
    uint32_t rivals = 0;
    for (size_t k = 0; k < table->column_count; k++)
        if (table->columns[k].setting == setting)
            rivals |= table->columns[k].rivals | table->columns[k].subject;
    if (rivals)
        bench_race(&row->entrant, setting, rivals, rounds);
}

static void race_all(const Table *table, bool is_quick) {
    uint32_t share = VV_MAX(QUICK_ROUNDS / (uint32_t)table->row_count, FEWEST_ROUNDS);
    uint32_t rounds = is_quick ? VV_MIN(share, BENCH_ROUNDS) : BENCH_ROUNDS;
    for (int sweep = 0; sweep < (is_quick ? QUICK_SWEEPS : SWEEPS); sweep++)
        for (size_t k = 0; k < table->row_count; k++) {
            for (BenchSetting setting = BENCH_USUAL; setting < BENCH_LONG; setting++)
                race(table, &table->rows[k], setting, rounds);
            if (sweep < (is_quick ? 1 : LONG_SWEEPS))
                race(table, &table->rows[k], BENCH_LONG, VV_MIN(2 * rounds, LONG_ROUNDS));
        }
}

static double cell(const Row *row, const Column *column) {
    double own = bench_time(&row->entrant, column->setting, column->subject);
    switch (column->figure) {
    case RATIO: return bench_time(&row->entrant, column->setting, column->rivals) / own;
    case NANOSECONDS: return own;
    case LANES: return VV_MAX(row->entrant.lanes, 1);
    default: return row->figures[column->figure];
    }
}

static BenchSummary summarize(const Table *table, const Column *column) {
    VvArena arena = {0};
    VV_LIST(double) figures = {0};
    for (size_t k = 0; k < table->row_count; k++)
        if (!isnan(cell(&table->rows[k], column)))
            *VV_PUSH(&arena, figures) = cell(&table->rows[k], column);
    BenchSummary summary =
        figures.count ? bench_summarize(figures.items, figures.count) : (BenchSummary){NAN, NAN, NAN, NAN};
    vv_arena_release(&arena);
    return summary;
}

static void print_name(const Table *table, const char *name) {
    printf("| %-*s |", table->is_padded ? (int)strlen("**Geometric mean**") : 0, name);
}

static void print_row(const Table *table, const char *name, const double *cells) {
    static const int decimals[FIGURES] = {[RATIO] = 2, [NANOSECONDS] = 1, [PROOF_MS] = 1};
    print_name(table, name);
    for (size_t k = 0; k < table->column_count; k++) {
        const Column *column = &table->columns[k];
        int width = table->is_padded ? (int)strlen(column->title) : 0;
        if (isnan(cells[k]))
            printf(" %*s |", width, "wrong");
        else
            printf(" %*.*f |", width, decimals[column->figure], cells[k]);
    }
    printf("\n");
}

static void print_table(const Table *table) {
    enum { MEAN, LOWEST, MEDIAN, HIGHEST, SUMMARIES };
    double cells[SUMMARIES][VV_COUNT(all_columns)] = {{0}};
    print_name(table, "Kernel");
    for (size_t k = 0; k < table->column_count; k++)
        printf(" %s |", table->columns[k].title);
    printf("\n|---|");
    for (size_t k = 0; k < table->column_count; k++)
        printf("--:|");
    printf("\n");
    for (size_t row = 0; row < table->row_count; row++) {
        for (size_t k = 0; k < table->column_count; k++)
            cells[0][k] = cell(&table->rows[row], &table->columns[k]);
        print_row(table, table->rows[row].entrant.loop.name, cells[0]);
    }
    for (size_t k = 0; k < table->column_count; k++) {
        BenchSummary summary = summarize(table, &table->columns[k]);
        cells[MEAN][k] = summary.mean;
        cells[LOWEST][k] = summary.lowest;
        cells[MEDIAN][k] = summary.median;
        cells[HIGHEST][k] = summary.highest;
    }
    print_row(table, "**Geometric mean**", cells[MEAN]);
    print_row(table, "**Lowest**", cells[LOWEST]);
    print_row(table, "**Median**", cells[MEDIAN]);
    print_row(table, "**Highest**", cells[HIGHEST]);
}

static double median_of(const Table *table, Figure figure) {
    return summarize(table, &(Column){.figure = figure}).median;
}

static void draw(VvArena *arena, const Table *table, const Request *request) {
    const Column best = {.rivals = BENCH_ANY_PEER, .subject = OURS};
    VvBar *bars = VV_NEW(arena, VvBar, table->row_count);
    for (size_t k = 0; k < table->row_count; k++)
        bars[k] = (VvBar){table->rows[k].entrant.loop.name, cell(&table->rows[k], &best)};
    FILE *chart = fopen(request->chart, "w");
    if (!chart)
        bench_fail(request->chart, "cannot write it");
    const char *title = vv_arena_printf(
        arena, "Speed against the faster of gcc and clang at -O3, %s, n = 1000", vv_isa_names[request->isa]);
    vv_write_chart(chart, title, bars, table->row_count);
    if (fclose(chart) != 0)
        bench_fail(request->chart, "cannot write it");
}

int main(int argc, char **argv) {
    Request request = read_request(argc, argv);
    if (!vv_runner_supports(request.isa)) {
        printf("Skipped: this processor lacks %s.\n", vv_isa_names[request.isa]);
        return 0;
    }
    VvArena arena = {0};
    Table table = {.rows = VV_NEW(&arena, Row, request.count),
                   .row_count = request.count,
                   .is_padded = request.is_quick};
    choose_columns(&table, &request);
    for (size_t k = 0; k < request.count; k++) {
        table.rows[k].entrant = bench_enter(&arena, request.paths[k], request.isa, request.peers);
        if (!request.is_quick)
            prove(&table.rows[k], request.isa);
    }
    race_all(&table, request.is_quick);
    print_table(&table);
    if (request.clang_ms > 0 && !request.is_quick)
        printf("\nclang takes %.1f ms for one function. The median compilation takes 1/%.0f of that, the "
               "median proof %.2f times as long, and its confirmation %.0f times.\n",
               request.clang_ms, request.clang_ms * 1000 / median_of(&table, COMPILE_US),
               median_of(&table, PROOF_MS) / request.clang_ms,
               median_of(&table, CONFIRMATION_MS) / request.clang_ms);
    if (request.chart)
        draw(&arena, &table, &request);
    vv_arena_release(&arena);
    return 0;
}
