#include "bench/entrant.h"

#include "pipeline/compile.h"

#include <dlfcn.h>
#include <math.h>

enum { MALLOC_SKEW = 16, MOST_ITEMS = 8000000 };

static const struct {
    uint32_t length;
    uint32_t skew;
} settings[BENCH_SETTINGS] = {
    [BENCH_USUAL] = {BENCH_USUAL_LENGTH, 0},
    [BENCH_AT_7] = {7, 0},
    [BENCH_AT_20] = {20, 0},
    [BENCH_AT_100] = {100, 0},
    [BENCH_SKEWED] = {BENCH_USUAL_LENGTH, MALLOC_SKEW},
    [BENCH_LONG] = {1000000, 0},
};

static const char *const rival_names[BENCH_RIVALS] = {
    [BENCH_SCALAR] = "our scalar code",    [BENCH_OURS] = "our code",
    [BENCH_OUR_AVX2] = "our AVX2 code",    [BENCH_GCC] = "gcc",
    [BENCH_GCC_NATIVE] = "gcc-native",     [BENCH_CLANG] = "clang",
    [BENCH_CLANG_NATIVE] = "clang-native", [BENCH_GCC_SCALAR] = "gcc-scalar",
};

static void load_peer(VvArena *arena, BenchEntrant *entrant, BenchRival rival, const char *folder,
                      const char *suffix) {
    const char *path = vv_arena_printf(arena, "%s/%s%s.so", folder, rival_names[rival], suffix);
    void *library = dlopen(path, RTLD_NOW);
    entrant->rivals[rival] = library ? (VvEntry *)dlsym(library, entrant->loop.name) : NULL;
    if (!entrant->rivals[rival])
        bench_fail(entrant->loop.name, vv_arena_printf(arena, "cannot load it from %s", path));
}

// Gives the lanes.
static uint32_t compile(BenchEntrant *entrant, BenchRival rival, VvOptions options) {
    VvArena arena = {0};
    VvCompiled compiled = vv_compile(&arena, entrant->loop.source, &options);
    entrant->rivals[rival] = bench_map(&entrant->loop, &compiled.code);
    vv_arena_release(&arena);
    return compiled.lanes;
}

BenchEntrant bench_enter(VvArena *arena, const char *path, VvIsa isa, const char *peers) {
    BenchEntrant entrant = {.loop = bench_read_loop(arena, path)};
    bool is_wide = isa > VV_ISA_AVX2;
    entrant.lanes = compile(&entrant, BENCH_OURS, vv_default_options_for(isa));
    compile(&entrant, BENCH_SCALAR, (VvOptions){.isa = VV_ISA_AVX2});
    load_peer(arena, &entrant, BENCH_GCC, peers, is_wide ? "-x86-64-v4" : "-x86-64-v3");
    load_peer(arena, &entrant, BENCH_CLANG, peers, is_wide ? "-x86-64-v4" : "-x86-64-v3");
    load_peer(arena, &entrant, BENCH_GCC_SCALAR, peers, "");
    if (is_wide) {
        compile(&entrant, BENCH_OUR_AVX2, vv_default_options_for(VV_ISA_AVX2));
        load_peer(arena, &entrant, BENCH_GCC_NATIVE, peers, "");
        load_peer(arena, &entrant, BENCH_CLANG_NATIVE, peers, "");
    }
    return entrant;
}

static void drop_wrong_rivals(VvArena *arena, BenchEntrant *entrant, BenchWorkload *workload,
                              uint32_t rivals) {
    VvEntry *entries[BENCH_RIVALS];
    BenchRival who[BENCH_RIVALS];
    uint32_t count = 0;
    for (BenchRival rival = BENCH_SCALAR; rival < BENCH_RIVALS; rival++)
        if (entrant->rivals[rival] && (rival == BENCH_SCALAR || rivals >> rival & 1)) {
            who[count] = rival;
            entries[count++] = entrant->rivals[rival];
        }
    uint32_t wrong = bench_wrong_rivals(arena, workload, entries, count);
    for (uint32_t k = 0; k < count; k++) {
        if (!(wrong >> k & 1))
            continue;
        const char *why = vv_arena_printf(arena, "%s gives another result at n = %u", rival_names[who[k]],
                                          workload->length);
        // gcc's scalar code vouches for ours, from which all others are judged.
        if (!(BENCH_ANY_PEER >> who[k] & 1))
            bench_fail(entrant->loop.name, why);
        (void)fprintf(stderr, "bench: %s: %s, and does not count\n", entrant->loop.name, why);
        entrant->rivals[who[k]] = NULL;
    }
}

void bench_race(BenchEntrant *entrant, BenchSetting setting, uint32_t rivals, uint32_t rounds) {
    VvArena arena = {0};
    const BenchLoop *loop = &entrant->loop;
    uint32_t length = VV_MIN(settings[setting].length, MOST_ITEMS / bench_stride(loop));
    BenchWorkload workload =
        bench_workload(&arena, loop, bench_find_inputs(loop->text), length, settings[setting].skew);
    drop_wrong_rivals(&arena, entrant, &workload, rivals | 1 << BENCH_GCC_SCALAR);
    VvEntry *entries[BENCH_RIVALS];
    double *times[BENCH_RIVALS];
    uint32_t count = 0;
    for (BenchRival rival = BENCH_SCALAR; rival < BENCH_RIVALS; rival++)
        if (entrant->rivals[rival] && rivals >> rival & 1) {
            times[count] = &entrant->fastest[setting][rival];
            entries[count++] = entrant->rivals[rival];
        }
    VvContest result = bench_contest(&arena, &workload, entries, count, rounds);
    for (uint32_t k = 0; k < count; k++)
        if (*times[k] == 0 || result.nanoseconds[k] < *times[k])
            *times[k] = result.nanoseconds[k];
    vv_arena_release(&arena);
}

double bench_time(const BenchEntrant *entrant, BenchSetting setting, uint32_t rivals) {
    double least = NAN;
    for (BenchRival rival = BENCH_SCALAR; rival < BENCH_RIVALS; rival++)
        if (entrant->rivals[rival] && rivals >> rival & 1 && entrant->fastest[setting][rival] > 0)
            least = fmin(least, entrant->fastest[setting][rival]);
    return least;
}
