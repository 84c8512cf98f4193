// vecverify opt
#include "cli/history.h"
#include "cli/options.h"
#include "cli/terminal.h"
#include "oracle/support/process.h"

#include <signal.h>
#include <string.h>
#include <unistd.h>

typedef enum Form { TRACE, ASM, BIN, DOT } Form;

static const CliOption emit_option = {
    .name = "emit",
    .kind = CLI_CHOICE,
    .choices = (const char *const[]){[TRACE] = "trace", [ASM] = "asm", [BIN] = "bin", [DOT] = "dot", NULL},
    .help = "What to write: the optimized program, its disassembly, its machine code, or the dependence "
            "graph with its packs for Graphviz. Default: trace."};

typedef struct Opt {
    Form form;
    VvOptions options; // for the loop at hand
    double timeout;
    bool as_json;
    FILE *out;
    uint64_t loops;
    uint64_t written;
} Opt;

static void give_up(int signal_number) {
    static const char message[] = "vecverify: error: no result within the --timeout\n";
    (void)signal_number;
    (void)!write(STDERR_FILENO, message, sizeof message - 1);
    _exit(CLI_UNDECIDED);
}

static void write_comment(const Opt *opt, const CliLoop *loop, const VvCompiled *compiled) {
    const char *mark = opt->form == TRACE ? "#" : ";";
    const char *location = loop->loop.location;
    (void)fputs(opt->written ? "\n" : "", opt->out);
    cli_print(opt->out, CLI_DIM, "%s %s:%u%s%s\n", mark, loop->file, loop->loop.line, location ? ": " : "",
              location ? location : "");
    if (compiled->lanes)
        cli_print(opt->out, CLI_DIM, "%s vectorized for %s, %u iterations a step\n", mark,
                  vv_isa_names[opt->options.isa], compiled->lanes);
    else
        cli_print(opt->out, CLI_DIM, "%s not vectorized (%s)\n", mark, compiled->reason);
}

static void write_result(VvArena *arena, const Opt *opt, const CliLoop *loop, const VvCompiled *compiled) {
    if (opt->form == TRACE || opt->form == ASM)
        write_comment(opt, loop, compiled);
    switch (opt->form) {
    case TRACE: cli_print_lines(opt->out, "", vv_program_text(arena, compiled->program)); break;
    case ASM: vv_target_of(&opt->options)->print(&compiled->code, opt->out); break;
    case BIN: (void)fwrite(compiled->code.bytes, 1, compiled->code.size, opt->out); break;
    case DOT: vv_write_dot(arena, loop->loop.program, &opt->options, opt->out); break;
    }
}

static void print_json(VvArena *arena, const Opt *opt, const CliLoop *loop, const VvCompiled *compiled,
                       double seconds) {
    json_t *record = cli_new_record(loop);
    VvReport report = {.compiled = *compiled,
                       .verdict = compiled->program ? VV_UNKNOWN : VV_UNSUPPORTED,
                       .detail = "opt does not prove or run its result",
                       .compile_us = seconds * 1e6};
    cli_record_report(record, &report, vv_isa_names[opt->options.isa]);
    json_object_set_new(record, "status", json_integer(compiled->program ? CLI_OK : CLI_UNDECIDED));
    cli_try_bridges(arena, record, &loop->loop, opt->options);
    cli_record_history(record, &loop->loop);
    cli_print_json(record);
}

static int optimize(VvArena *arena, Opt *opt, const CliLoop *loop) {
    if (!loop->loop.program) {
        VvDiagnostic no_loops = {.message = "this log has no hot loops"};
        cli_print_diagnostic(loop->file, loop->loop.diagnostic.message ? &loop->loop.diagnostic : &no_loops);
        return CLI_BAD_INPUT;
    }
    if (opt->loops++ && opt->form == BIN)
        return CLI_OK;
    vv_set_timer(ITIMER_REAL, opt->timeout);
    double started = vv_seconds();
    VvCompiled compiled = vv_compile(arena, loop->loop.program, &opt->options);
    double seconds = vv_seconds() - started;
    vv_set_timer(ITIMER_REAL, 0);
    if (opt->as_json)
        print_json(arena, opt, loop, &compiled, seconds);
    if (!compiled.program) {
        cli_print(stderr, CLI_PLAIN, "%s:%u: %s\n", loop->file, loop->loop.line, compiled.reason);
        return CLI_UNDECIDED;
    }
    write_result(arena, opt, loop, &compiled);
    opt->written++;
    return CLI_OK;
}

static int optimize_all(const CliArguments *arguments, Opt *opt) {
    int status = CLI_OK;
    VvArena arena = {0};
    CliLoops *loops = cli_open_loops(arguments, opt->as_json ? VV_COUNTS_IF_AT_HAND : VV_COUNTS_NEVER);
    for (CliLoop loop; cli_next_loop(loops, &arena, &loop); vv_arena_release(&arena)) {
        opt->options = cli_options_for(arguments, &loop);
        status = cli_worse_status(status, optimize(&arena, opt, &loop));
    }
    vv_arena_release(&arena);
    return status;
}

static int run(const CliArguments *arguments) {
    Opt opt = {.form = (Form)cli_number(arguments, &emit_option, TRACE),
               .timeout = cli_timeout(arguments),
               .as_json = cli_value(arguments, &cli_json_option)};
    const char *path = cli_text(arguments, &cli_output_option, "-");
    bool to_file = strcmp(path, "-") != 0;
    bool to_stdout = !to_file && !opt.as_json;
    if (opt.form == BIN && to_stdout && isatty(STDOUT_FILENO)) {
        cli_error("machine code is not for a terminal; give -o OUT, or use --emit asm");
        return CLI_BAD_INPUT;
    }
    (void)signal(SIGALRM, give_up);
    CliBuffer buffer;
    cli_open_buffer(&buffer);
    opt.out = to_stdout && opt.form != BIN ? stdout : buffer.stream;
    int status = optimize_all(arguments, &opt);
    const char *bytes = cli_buffer_text(&buffer);
    if (opt.form == BIN && opt.loops > 1) {
        cli_error("--emit bin writes one loop, and there are %llu; choose one with --loop N",
                  (unsigned long long)opt.loops);
        status = CLI_BAD_INPUT;
    } else if (to_stdout) {
        (void)fwrite(bytes, 1, buffer.size, stdout);
    } else if (to_file && opt.written && !cli_write_file(path, bytes, buffer.size)) {
        status = CLI_BAD_INPUT;
    }
    cli_close_buffer(&buffer);
    return status;
}

const CliCommand cli_opt_command = {
    .name = "opt",
    .operands = "FILE",
    .most_files = 1,
    .summary = "Show or save the optimized loop, without checking it",
    .description =
        "FILE is a trace file, a PyPy log or a reproducer, which brings its own options. "
        "Machine code is position-independent. Map it at a page boundary and call byte 0 as "
        "int64_t f(const uint64_t *inputs, uint64_t *exit_values); it returns the exit's number. A loop "
        "that check calls unsupported gives status 3. With --json, the report takes the "
        "place of standard output.",
    .options = (const CliOption *const[]){&emit_option, &cli_output_option, CLI_COMPILE_AND_LOOP_OPTIONS,
                                          &cli_timeout_option, &cli_json_option, NULL},
    .examples = (const CliExample[]){{"opt loop.trace", "Show the vector program"},
                                     {"opt --emit asm --loop 2 out.log", "Disassemble one loop of a log"},
                                     {"opt found.case", "Show the program of a reproducer"},
                                     {"opt --emit bin -o loop.bin loop.trace", "Save the machine code"},
                                     {"opt --emit dot loop.trace | dot -Tsvg >loop.svg", "Draw the packs"},
                                     {0}},
    .run = run,
};
