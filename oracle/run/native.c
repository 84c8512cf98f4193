#include "oracle/run/native.h"

#include "oracle/support/bits.h"

#include <assert.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <ucontext.h>

/* The workspace, with an inaccessible page after each part:
 *     (nothing) | stack | signal stack | inputs | exit values | code
 * Inputs and exit values end at their page, so an overrun faults. */
typedef enum Part { STACK, SIGNAL_STACK, INPUTS, EXIT_VALUES, CODE, PART_COUNT } Part;
enum { PART_BYTES = 64 << 20, SIGNAL_STACK_BYTES = 256 << 10 };

// A hang is counted in ticks of this process's own processor time, so a busy machine cannot cause one.
enum { TICK_MICROSECONDS = 4000, LEAST_TICKS = 25, OPERATIONS_PER_TICK = 2000 };
enum { MXCSR_FLAGS = 0x3F, DIRECTION_FLAG = 0x400, SAVED_REGISTERS = 6, VECTOR_REGISTERS = 32 };
static const uint64_t UNWRITTEN = UINT64_C(0x5EAF00D05EAF00D0);

// What the trampoline passes in and finds afterwards. The assembly below knows these offsets.
typedef struct Crossing {
    uint64_t host_stack;
    uint64_t stack;                  // in: where it starts; out: where the code left it
    uint64_t saved[SAVED_REGISTERS]; // rbx, rbp, r12 to r15
    uint64_t flags;
    uint32_t host_mxcsr;
    uint32_t mxcsr;
    uint64_t has_zmm;
    // For the vector and mask registers, so that code which uses one unset does not find a zero by luck.
    // Each register starts one byte further in.
    uint64_t junk[(VV_MAX_VECTOR_BYTES + VECTOR_REGISTERS) / 8];
} Crossing;
_Static_assert(offsetof(Crossing, flags) == 64 && offsetof(Crossing, junk) == 88, "see the assembly");

__attribute__((visibility("hidden"))) Crossing vv_crossing;
int64_t vv_cross(const uint64_t *inputs, uint64_t *exit_values, VvEntry *entry);
// Where the signal handler makes the code resume.
void vv_cross_back(void);

#define LOW_REGISTERS "0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15"
#define HIGH_REGISTERS "16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31"

// clang-format off
__asm__(".pushsection .text\n"
        ".globl vv_cross, vv_cross_back\n"
        ".hidden vv_cross, vv_cross_back\n"
        "vv_cross:\n"
        "  push %rbx; push %rbp; push %r12; push %r13; push %r14; push %r15\n"
        "  lea vv_crossing(%rip), %rcx\n"
        "  stmxcsr 72(%rcx)\n"
        "  cmpq $0, 80(%rcx); jne 1f\n"
        "  .irp r, " LOW_REGISTERS "\n movups 88+\\r(%rcx), %xmm\\r\n .endr\n"
        "  jmp 2f\n"
        "1:\n"
        "  .irp r, " LOW_REGISTERS ", " HIGH_REGISTERS "\n vmovups 88+\\r(%rcx), %zmm\\r\n .endr\n"
        "  .irp r, 0, 1, 2, 3, 4, 5, 6, 7\n kmovq 88+\\r(%rcx), %k\\r\n .endr\n"
        "2:\n"
        "  mov %rsp, 0(%rcx); mov 8(%rcx), %rsp\n"
        "  mov 16(%rcx), %rbx; mov 24(%rcx), %rbp; mov 32(%rcx), %r12\n"
        "  mov 40(%rcx), %r13; mov 48(%rcx), %r14; mov 56(%rcx), %r15\n"
        "  mov %rbx, %rax; mov %rbx, %rcx; mov %rbx, %r8; mov %rbx, %r9; mov %rbx, %r10; mov %rbx, %r11\n"
        "  call *%rdx\n"
        "vv_cross_back:\n"
        "  lea vv_crossing(%rip), %rcx\n"
        "  mov %rbx, 16(%rcx); mov %rbp, 24(%rcx); mov %r12, 32(%rcx)\n"
        "  mov %r13, 40(%rcx); mov %r14, 48(%rcx); mov %r15, 56(%rcx)\n"
        "  mov %rsp, 8(%rcx); mov 0(%rcx), %rsp\n"
        "  pushf; pop 64(%rcx); cld\n"
        "  stmxcsr 76(%rcx); ldmxcsr 72(%rcx)\n"
        "  cmpq $0, 80(%rcx); je 3f\n"
        "  vzeroupper\n"
        "3:\n"
        "  pop %r15; pop %r14; pop %r13; pop %r12; pop %rbp; pop %rbx\n"
        "  ret\n"
        ".popsection\n");
// clang-format on

static const int SIGNALS[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGVTALRM};

static struct {
    uint8_t *workspace;
    size_t code_bytes; // rounded up to pages; 0 while no code is open
    struct sigaction former[VV_COUNT(SIGNALS)];
    stack_t former_stack;
    volatile sig_atomic_t is_running;
    volatile uint64_t ticks_left;
    volatile int signal; // that stopped the code, or 0
    volatile uint64_t fault_address;
    volatile uint64_t fault_offset;
    volatile bool fault_is_store;
} native;

static uint8_t *part_start(Part part) {
    return native.workspace + (size_t)part * (PART_BYTES + VV_PAGE_BYTES) + VV_PAGE_BYTES;
}

static uint64_t *last_words(Part part, uint32_t count) {
    return (uint64_t *)(void *)(part_start(part) + PART_BYTES) - count;
}

static void give_back_signals(void) {
    for (uint32_t k = 0; k < VV_COUNT(SIGNALS); k++)
        (void)sigaction(SIGNALS[k], &native.former[k], NULL);
}

static void on_signal(int signal, siginfo_t *info, void *context) {
    enum { PAGE_FAULT_WRITE = 2 };
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    uint64_t offset = (uint64_t)registers[REG_RIP] - (uintptr_t)part_start(CODE);
    if (signal == SIGVTALRM && (offset >= native.code_bytes || native.ticks_left-- > 0))
        return;
    if (!native.is_running) {
        // The fault is the host's. It happens again on return, for whoever handled it before.
        give_back_signals();
        return;
    }
    native.is_running = false;
    native.signal = signal;
    native.fault_address = (uintptr_t)info->si_addr;
    native.fault_offset = offset;
    native.fault_is_store = registers[REG_ERR] & PAGE_FAULT_WRITE;
    registers[REG_RIP] = (greg_t)(uintptr_t)vv_cross_back;
}

static bool make_workspace(void) {
    size_t bytes = (size_t)PART_COUNT * (PART_BYTES + VV_PAGE_BYTES) + VV_PAGE_BYTES;
    void *mapped = mmap(NULL, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (mapped == MAP_FAILED)
        return false;
    native.workspace = mapped;
    for (Part part = 0; part < CODE; part++)
        if (mprotect(part_start(part), PART_BYTES, PROT_READ | PROT_WRITE) != 0) {
            (void)munmap(mapped, bytes);
            native.workspace = NULL;
            return false;
        }
    return true;
}

static void set_timer(suseconds_t microseconds) {
    struct itimerval timer = {.it_interval.tv_usec = microseconds, .it_value.tv_usec = microseconds};
    (void)setitimer(ITIMER_VIRTUAL, &timer, NULL);
}

static VvEntry *entry(void) {
    VvEntry *function = NULL;
    const uint8_t *start = part_start(CODE);
    memcpy(&function, &start, sizeof function);
    return function;
}

VvEntry *vv_native_open(const VvCode *code) {
    enum { INT3 = 0xCC };
    assert(native.code_bytes == 0 && code->size > 0);
    size_t bytes = ((size_t)code->size + VV_PAGE_BYTES - 1) / VV_PAGE_BYTES * VV_PAGE_BYTES;
    if (bytes > PART_BYTES || (!native.workspace && !make_workspace()) ||
        mprotect(part_start(CODE), bytes, PROT_READ | PROT_WRITE) != 0)
        return NULL;
    memcpy(part_start(CODE), code->bytes, code->size);
    memset(part_start(CODE) + code->size, INT3, bytes - code->size);
    if (mprotect(part_start(CODE), bytes, PROT_READ | PROT_EXEC) != 0)
        return NULL;
    native.code_bytes = bytes;
    stack_t stack = {.ss_sp = part_start(SIGNAL_STACK), .ss_size = SIGNAL_STACK_BYTES};
    (void)sigaltstack(&stack, &native.former_stack);
    struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART};
    for (uint32_t k = 0; k < VV_COUNT(SIGNALS); k++)
        (void)sigaction(SIGNALS[k], &action, &native.former[k]);
    return entry();
}

void vv_native_close(void) {
    give_back_signals();
    (void)sigaltstack(&native.former_stack, NULL);
    (void)mprotect(part_start(CODE), native.code_bytes, PROT_NONE);
    native.code_bytes = 0;
}

bool vv_reserve_runner(void) {
    static const uint8_t only_returns[] = {0xC3};
    if (!vv_native_open(&(VvCode){.bytes = only_returns, .size = sizeof only_returns}))
        return false;
    vv_native_close();
    return true;
}

// The compiler's run-time support reports AVX2 and AVX-512 only if XGETBV shows that the system saves their
// registers.
bool vv_runner_supports(VvIsa isa) {
    switch (isa) {
    case VV_ISA_SSE41: return __builtin_cpu_supports("sse4.1");
    case VV_ISA_AVX2: return __builtin_cpu_supports("avx2");
    case VV_ISA_AVX512:
        return vv_runner_supports(VV_ISA_AVX2) && __builtin_cpu_supports("avx512f") &&
               __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512cd") &&
               __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl") &&
               __builtin_cpu_supports("bmi2");
    case VV_ISA_AVX512_VBMI:
        return vv_runner_supports(VV_ISA_AVX512) && __builtin_cpu_supports("avx512vbmi") &&
               __builtin_cpu_supports("avx512vbmi2") && __builtin_cpu_supports("avx512vpopcntdq") &&
               __builtin_cpu_supports("avx512bitalg");
    }
    return false;
}

VvIsa vv_runnable_isa(VvIsa isa) {
    while (isa > VV_ISA_SSE41 && !vv_runner_supports(isa))
        isa--;
    return isa;
}

bool vv_native_keeps_nan_payloads(void) {
    const uint64_t first = UINT64_C(0x7FF8000000000001);
    double sum = vv_as_double(first);
    // In C the compiler would be free to swap the operands.
    __asm__("addsd %1, %0" : "+x"(sum) : "x"(vv_as_double(first + 1)));
    return vv_double_bits(sum) == first;
}

static uint64_t register_marker(uint32_t k) {
    return vv_scramble(k + 1) | VV_SIGN_BIT >> 1;
}

static int64_t cross(const VvNativeCall *call, const uint64_t *inputs, uint64_t *exit_values) {
    vv_crossing.stack = (uintptr_t)last_words(STACK, 0);
    for (uint32_t k = 0; k < SAVED_REGISTERS; k++)
        vv_crossing.saved[k] = register_marker(k);
    vv_crossing.has_zmm = vv_runner_supports(VV_ISA_AVX512);
    for (uint32_t k = 0; k < VV_COUNT(vv_crossing.junk); k++)
        vv_crossing.junk[k] = register_marker(SAVED_REGISTERS + k);
    native.signal = 0;
    native.ticks_left = LEAST_TICKS + call->work / OPERATIONS_PER_TICK;
    set_timer(TICK_MICROSECONDS);
    native.is_running = true;
    int64_t exit = vv_cross(inputs, exit_values, entry());
    native.is_running = false;
    set_timer(0);
    return exit;
}

static VvDifference signal_difference(VvArena *arena) {
    if (native.signal == SIGVTALRM)
        return (VvDifference){VV_DIFFERENCE_PROGRESS, "the source ends, but the machine code does not"};
    uint64_t address = native.fault_address;
    bool is_stray = native.signal == SIGSEGV && address != 0 && native.fault_offset < native.code_bytes;
    VvDifferenceKind kind = VV_DIFFERENCE_CRASH;
    const char *what = vv_arena_printf(arena, "is stopped by a signal (%s)", strsignal(native.signal));
    if (native.signal == SIGFPE) {
        what = "faults in a division";
    } else if (native.signal == SIGSEGV && address - (uintptr_t)last_words(EXIT_VALUES, 0) < VV_PAGE_BYTES) {
        what = "goes beyond the end of exit_values";
    } else if (native.signal == SIGSEGV && address - (uintptr_t)last_words(INPUTS, 0) < VV_PAGE_BYTES) {
        what = "goes beyond the end of inputs";
    } else if (is_stray && native.fault_is_store) {
        kind = VV_DIFFERENCE_STRAY_STORE;
        what = vv_arena_printf(arena, "stores to 0x%" PRIx64 ", in a page that the source does not store to",
                               address);
    } else if (is_stray) {
        kind = VV_DIFFERENCE_STRAY_READ;
        what =
            vv_arena_printf(arena, "reads 0x%" PRIx64 ", in a page that the source does not touch", address);
    }
    if (native.fault_offset >= native.code_bytes)
        return (VvDifference){kind, "the machine code jumps out of itself"};
    return (VvDifference){kind, vv_arena_printf(arena, "at its byte 0x%" PRIx64 ", the machine code %s",
                                                native.fault_offset, what)};
}

static const char *broken_convention(const VvNativeCall *call, const uint64_t *inputs,
                                     const uint64_t *exit_values) {
    static const char *const clobbered[SAVED_REGISTERS] = {"does not keep rbx", "does not keep rbp",
                                                           "does not keep r12", "does not keep r13",
                                                           "does not keep r14", "does not keep r15"};
    for (uint32_t k = 0; k < SAVED_REGISTERS; k++)
        if (vv_crossing.saved[k] != register_marker(k))
            return clobbered[k];
    if (vv_crossing.stack != (uintptr_t)last_words(STACK, 0))
        return "does not keep rsp";
    if (vv_crossing.flags & DIRECTION_FLAG ||
        (vv_crossing.mxcsr ^ vv_crossing.host_mxcsr) & ~(uint32_t)MXCSR_FLAGS)
        return "changes the direction flag or the float modes";
    if (exit_values[-1] != UNWRITTEN)
        return "writes before exit_values";
    return memcmp(inputs, call->input->words, call->input->word_count * sizeof *inputs)
               ? "writes to its inputs"
               : NULL;
}

VvDifference vv_native_compare(VvArena *arena, const VvNativeCall *call) {
    static const char who[] = "the machine code";
    assert(call->input->word_count < PART_BYTES / 8 && call->exit_words < PART_BYTES / 8);
    uint64_t *inputs = last_words(INPUTS, call->input->word_count);
    uint64_t *exit_values = last_words(EXIT_VALUES, call->exit_words);
    memcpy(inputs, call->input->words, call->input->word_count * sizeof *inputs);
    for (uint64_t *word = exit_values - 1; word < exit_values + call->exit_words; word++)
        *word = UNWRITTEN;

    int64_t exit = cross(call, inputs, exit_values);
    if (native.signal)
        return signal_difference(arena);
    const char *broken = broken_convention(call, inputs, exit_values);
    if (broken)
        return (VvDifference){VV_DIFFERENCE_CRASH, vv_arena_printf(arena, "%s %s", who, broken)};
    const VvRun *expected = call->expected;
    VvDifference difference =
        vv_compare_exits(arena, expected, who, exit, exit_values, call->ignore_nan_payloads);
    const VvMemory *memory = expected->memory->fence ? expected->memory->fence : expected->memory;
    VV_FOR_EACH (page, memory->pages)
        if ((*page)->stored && !difference.kind)
            difference = vv_compare_page(arena, expected, who, (*page)->address,
                                         vv_fenced_bytes((*page)->address), call->ignore_nan_payloads);
    return difference;
}
