/* A tiny JIT for array expressions, such as "(a + b) * 0.5 - c / 3". It parses the expression to a stack
 * program, which it can either interpret for each element, or record as a trace and hand to libvecverify.
 *
 *     cc -O2 expression_jit.c $(pkg-config --cflags --libs vecverify) -o expression_jit
 *     ./expression_jit 'a * a + b'
 */
#include <vecverify.h>

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { ARRAYS = 3, LENGTH = 1001, MOST_STEPS = 200, ROUNDS = 200 };

// An operator, an array from 'a' on, or '#' for a number.
typedef struct Step {
    char symbol;
    double number;
} Step;

typedef struct Expression {
    Step steps[MOST_STEPS];
    int count;
    const char *rest;
} Expression;

static bool is_array(char symbol) {
    return symbol >= 'a' && symbol < 'a' + ARRAYS;
}

// Takes the next symbol if it is one of those given; else gives 0.
static char take(Expression *e, const char *symbols) {
    e->rest += strspn(e->rest, " ");
    if (!*e->rest || !strchr(symbols, *e->rest))
        return 0;
    return *e->rest++;
}

static bool parse_level(Expression *e, int level);

static bool parse_operand(Expression *e) {
    if (take(e, "("))
        return parse_level(e, 0) && take(e, ")");
    char *end = NULL;
    Step step = {take(e, "abc"), 0};
    if (!step.symbol) {
        step = (Step){'#', strtod(e->rest, &end)};
        if (end == e->rest)
            return false;
        e->rest = end;
    }
    e->steps[e->count++] = step;
    return true;
}

// Level 0 is a sum, and level 1 a product.
static bool parse_level(Expression *e, int level) {
    for (char symbol = 0;;) {
        if (!(level == 0 ? parse_level(e, 1) : parse_operand(e)))
            return false;
        if (symbol)
            e->steps[e->count++] = (Step){symbol, 0};
        symbol = take(e, level == 0 ? "+-" : "*/");
        if (!symbol)
            return true;
    }
}

static void interpret(const Expression *e, double arrays[ARRAYS][LENGTH], double *out) {
    double stack[MOST_STEPS] = {0};
    for (int i = 0; i < LENGTH; i++) {
        int depth = 0;
        for (const Step *step = e->steps; step < e->steps + e->count; step++) {
            switch (step->symbol) {
            case '#': stack[depth++] = step->number; break;
            case '+': depth--, stack[depth - 1] += stack[depth]; break;
            case '-': depth--, stack[depth - 1] -= stack[depth]; break;
            case '*': depth--, stack[depth - 1] *= stack[depth]; break;
            case '/': depth--, stack[depth - 1] /= stack[depth]; break;
            default: stack[depth++] = arrays[step->symbol - 'a'][i]; break;
            }
        }
        out[i] = stack[0];
    }
}

static const char *operation_for(char symbol) {
    switch (symbol) {
    case '+': return "float_add";
    case '-': return "float_sub";
    case '*': return "float_mul";
    default: return "float_truediv";
    }
}

// The loop's inputs, in order.
enum { INDEX, COUNT, OUT, FIRST_ARRAY, INPUTS = FIRST_ARRAY + ARRAYS };

// The same walk as the interpreter's, on a stack of trace values.
static VecverifyTrace *record(const Expression *e) {
    VecverifyTrace *trace = vecverify_trace_new();
    VecverifyValue inputs[INPUTS];
    for (int k = 0; k < INPUTS; k++)
        inputs[k] = vecverify_input(trace, VECVERIFY_INT);
    VecverifyValue i = inputs[INDEX];
    VecverifyValue in_range = vecverify_op2(trace, "int_lt", i, inputs[COUNT]);
    vecverify_guard(trace, "guard_true", &in_range, 1, &i, 1);

    VecverifyValue stack[MOST_STEPS] = {0};
    int depth = 0;
    for (const Step *step = e->steps; step < e->steps + e->count; step++) {
        if (step->symbol == '#') {
            stack[depth++] = vecverify_float(trace, step->number);
        } else if (is_array(step->symbol)) {
            stack[depth++] =
                vecverify_load(trace, VECVERIFY_F64, inputs[FIRST_ARRAY + step->symbol - 'a'], i);
        } else {
            depth--;
            stack[depth - 1] =
                vecverify_op2(trace, operation_for(step->symbol), stack[depth - 1], stack[depth]);
        }
    }
    vecverify_store(trace, VECVERIFY_F64, inputs[OUT], i, stack[0]);
    inputs[INDEX] = vecverify_op2(trace, "int_add", i, vecverify_int(trace, 1));
    vecverify_jump(trace, inputs, INPUTS);
    return trace;
}

static void run_code(const VecverifyCode *code, double arrays[ARRAYS][LENGTH], double *out) {
    uint64_t inputs[INPUTS] = {[INDEX] = 0, [COUNT] = LENGTH, [OUT] = (uintptr_t)out};
    uint64_t last_index = 0;
    for (int k = 0; k < ARRAYS; k++)
        inputs[FIRST_ARRAY + k] = (uintptr_t)arrays[k];
    vecverify_code_function(code)(inputs, &last_index);
}

static double nanoseconds(void) {
    struct timespec now;
    timespec_get(&now, TIME_UTC);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

// Returns whether the two ways agree.
static bool race(const Expression *e, const VecverifyCode *code) {
    static double arrays[ARRAYS][LENGTH], interpreted[LENGTH], compiled[LENGTH];
    for (int k = 0; k < ARRAYS; k++)
        for (int i = 0; i < LENGTH; i++)
            arrays[k][i] = 1 + k + i / 7.0;
    double started = nanoseconds();
    for (int round = 0; round < ROUNDS; round++)
        interpret(e, arrays, interpreted);
    double halfway = nanoseconds();
    for (int round = 0; round < ROUNDS; round++)
        run_code(code, arrays, compiled);
    double elements = ROUNDS * LENGTH;
    printf("interpreter %.2f ns an element, compiled %.2f\n", (halfway - started) / elements,
           (nanoseconds() - halfway) / elements);
    // As bytes, since the results are bit-exact, NaNs included.
    return memcmp((const char *)interpreted, (const char *)compiled, sizeof compiled) == 0;
}

int main(int argc, char **argv) {
    Expression e = {.rest = argc > 1 ? argv[1] : "(a + b) * 0.5 - c * a"};
    if (strlen(e.rest) > MOST_STEPS || !parse_level(&e, 0) || *e.rest) {
        fprintf(stderr, "expected a short expression in a, b, c, numbers, + - * / and parentheses\n");
        return 2;
    }
    VecverifyTrace *trace = record(&e);
    VecverifyCode *code = NULL;
    VecverifyStatus status = vecverify_compile(trace, NULL, &code);
    vecverify_trace_free(trace);
    if (status != VECVERIFY_OK) {
        fprintf(stderr, "cannot compile: %s\n", vecverify_status_text(status));
        return 1;
    }
    if (vecverify_code_lanes(code))
        printf("vectorized, %u elements a step, for an estimated gain of %.1fx\n", vecverify_code_lanes(code),
               vecverify_code_gain(code));
    else
        printf("not vectorized (%s)\n", vecverify_code_refusal(code));
    bool agrees = race(&e, code);
    puts(agrees ? "the results are identical" : "THE RESULTS DIFFER");
    vecverify_code_free(code);
    return !agrees;
}
