/* A toy optimizer with one bug, as a target for libFuzzer or AFL++. docs/optimizers.md shows how to run it.
 *
 *     clang -fsanitize=fuzzer fuzz_optimizer.c $(pkg-config --cflags --libs vecverify_check)
 *
 * It turns multiplications and divisions by a power of two into shifts. That is right for two of its three
 * rules: a signed division rounds towards zero, but the shift rounds down. Compile with -DFIXED to see a
 * target that finds nothing. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <vecverify_check.h>

static const char *shift_for(const char *operation) {
    if (strcmp(operation, "int_mul") == 0)
        return "int_lshift";
    if (strcmp(operation, "uint_floordiv") == 0)
        return "uint_rshift";
#ifndef FIXED
    if (strcmp(operation, "int_floordiv") == 0)
        return "int_rshift";
#endif
    return NULL;
}

// Prints a line such as "i5 = int_mul(i4, 8)" as a shift. Returns 0 for any other.
static int print_as_shift(const char *line, FILE *after) {
    char result[32];
    char operation[32];
    char left[32];
    char right[32];
    if (sscanf(line, "%31[a-z0-9] = %31[a-z_](%31[-a-z0-9], %31[0-9])", result, operation, left, right) != 4)
        return 0;
    const char *shift = shift_for(operation);
    unsigned long long constant = strtoull(right, NULL, 10);
    if (!shift || __builtin_popcountll(constant) != 1)
        return 0;
    fprintf(after, "%s = %s(%s, %d)\n", result, shift, left, __builtin_ctzll(constant));
    return 1;
}

static void optimize(void *context, const char *before, FILE *after) {
    (void)context;
    for (const char *line = before; *line; line = strchr(line, '\n') + 1)
        if (!print_as_shift(line, after))
            fprintf(after, "%.*s\n", (int)strcspn(line, "\n"), line);
}

VECVERIFY_FUZZ_TARGET(.optimize = optimize,
                      .operations = "int_add,int_mul,*int_floordiv,int_lt,guard_true,?etarrayitem_raw*",
                      .types = "i8,i32,i64")
