#include "fuzz/soundness/processor.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

// The area: stack | page | nothing | code.
enum { STACK_BYTES = 256 << 10, CODE_OFFSET = STACK_BYTES + 2 * VV_PAGE_BYTES };

typedef struct Exchange {
    VvProcessor state;
    uint64_t host_stack;
    const uint8_t *entry;
    bool has_avx512;
} Exchange;
_Static_assert(offsetof(Exchange, host_stack) == 2248, "see the assembly");

__attribute__((visibility("hidden"))) Exchange vv_exchange;
void vv_enter_snippet(void);
void vv_leave_snippet(void);

// clang-format off
__asm__(".pushsection .text\n"
        ".globl vv_enter_snippet, vv_leave_snippet\n"
        ".hidden vv_enter_snippet, vv_leave_snippet\n"
        "vv_enter_snippet:\n"
        "  push %rbx; push %rbp; push %r12; push %r13; push %r14; push %r15\n"
        "  mov %rsp, vv_exchange+2248(%rip)\n"
        "  .irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n"
        "  vmovdqu vv_exchange+128+64*\\n(%rip), %ymm\\n\n"
        "  .endr\n"
        "  cmpb $0, vv_exchange+2264(%rip); je 1f\n"
        "  .irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n"
        "  vmovdqu64 vv_exchange+128+64*\\n(%rip), %zmm\\n\n"
        "  .endr\n"
        "  .irp n,0,1,2,3,4,5,6,7\n"
        "  kmovq vv_exchange+2176+8*\\n(%rip), %k\\n\n"
        "  .endr\n"
        "1:\n"
        "  .set .Lat, 0\n"
        "  .irp r,rax,rcx,rdx,rbx,rsp,rbp,rsi,rdi,r8,r9,r10,r11,r12,r13,r14,r15\n"
        "  mov vv_exchange+.Lat(%rip), %\\r\n"
        "  .set .Lat, .Lat+8\n"
        "  .endr\n"
        "  jmp *vv_exchange+2256(%rip)\n"
        "vv_leave_snippet:\n"
        "  .set .Lat, 0\n"
        "  .irp r,rax,rcx,rdx,rbx,rsp,rbp,rsi,rdi,r8,r9,r10,r11,r12,r13,r14,r15\n"
        "  mov %\\r, vv_exchange+.Lat(%rip)\n"
        "  .set .Lat, .Lat+8\n"
        "  .endr\n"
        "  mov vv_exchange+2248(%rip), %rsp\n"
        "  pushfq; popq vv_exchange+2240(%rip)\n"
        "  .irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n"
        "  vmovdqu %ymm\\n, vv_exchange+128+64*\\n(%rip)\n"
        "  .endr\n"
        "  cmpb $0, vv_exchange+2264(%rip); je 1f\n"
        "  .irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n"
        "  vmovdqu64 %zmm\\n, vv_exchange+128+64*\\n(%rip)\n"
        "  .endr\n"
        "  .irp n,0,1,2,3,4,5,6,7\n"
        "  kmovq %k\\n, vv_exchange+2176+8*\\n(%rip)\n"
        "  .endr\n"
        "1:\n"
        "  vzeroupper\n"
        "  pop %r15; pop %r14; pop %r13; pop %r12; pop %rbp; pop %rbx\n"
        "  ret\n"
        ".popsection\n");
// clang-format on

static uint8_t *area;
static volatile sig_atomic_t has_faulted;

static void protect(size_t offset, size_t size, int protection) {
    if (mprotect(area + offset, size, protection) != 0)
        abort();
}

uint8_t *vv_processor_page(void) {
    if (!area) {
        area = mmap(NULL, CODE_OFFSET + VV_PAGE_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        protect(0, STACK_BYTES + VV_PAGE_BYTES, PROT_READ | PROT_WRITE);
    }
    return area + STACK_BYTES;
}

static void on_fault(int signal, siginfo_t *info, void *context) {
    (void)signal;
    (void)info;
    has_faulted = true;
    ((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP] = (greg_t)(uintptr_t)vv_leave_snippet;
}

static const uint8_t *publish(const uint8_t *bytes, uint32_t size) {
    static const uint8_t jump_through_next_word[] = {0xFF, 0x25, 0, 0, 0, 0};
    uint8_t *code = vv_processor_page() - STACK_BYTES + CODE_OFFSET;
    uintptr_t back = (uintptr_t)vv_leave_snippet;
    protect(CODE_OFFSET, VV_PAGE_BYTES, PROT_READ | PROT_WRITE);
    uint8_t *end = mempcpy(mempcpy(code, bytes, size), jump_through_next_word, sizeof jump_through_next_word);
    memcpy(end, &back, sizeof back);
    protect(CODE_OFFSET, VV_PAGE_BYTES, PROT_READ | PROT_EXEC);
    return code;
}

bool vv_run_on_processor(VvProcessor *state, VvIsa isa, const uint8_t *bytes, uint32_t size) {
    struct sigaction action = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO};
    static const int signals[] = {SIGSEGV, SIGFPE, SIGILL};
    struct sigaction former[VV_COUNT(signals)];
    vv_exchange =
        (Exchange){.state = *state, .entry = publish(bytes, size), .has_avx512 = vv_allows_avx512(isa)};
    has_faulted = false;
    for (size_t k = 0; k < VV_COUNT(signals); k++)
        (void)sigaction(signals[k], &action, &former[k]);
    vv_enter_snippet();
    for (size_t k = 0; k < VV_COUNT(signals); k++)
        (void)sigaction(signals[k], &former[k], NULL);
    *state = vv_exchange.state;
    return !has_faulted;
}
