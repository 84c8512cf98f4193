#include "oracle/confirm/confirm.h"

#include "oracle/confirm/planner.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

static const size_t room_for_z3 = (size_t)256 << 20;
static const size_t most_cached_bytes = (size_t)256 << 20; // beyond this the cache starts afresh

struct VvConfirmer {
    VvKernel kernel;
    const char *smtlib_dir;

    // For the proof at hand.
    VvArena work;
    VvPlanner planner;
    VvArena *arena;
    VvConfirmation result;
};

VvConfirmer *vv_try_confirmer_new(const char *smtlib_dir) {
    VvConfirmer *confirmer = calloc(1, sizeof *confirmer);
    if (confirmer)
        confirmer->smtlib_dir = smtlib_dir;
    return confirmer;
}

VvConfirmer *vv_confirmer_new(const char *smtlib_dir) {
    VvConfirmer *confirmer = vv_try_confirmer_new(smtlib_dir);
    if (!confirmer)
        abort();
    return confirmer;
}

void vv_confirmer_free(VvConfirmer *confirmer) {
    if (!confirmer)
        return;
    vv_z3_restart(&confirmer->kernel.session);
    vv_arena_release(&confirmer->kernel.lemmas.arena);
    free(confirmer);
}

static VvMethod next_method(void *context, VvNode *lemma) {
    return vv_next_method(&((VvConfirmer *)context)->planner, lemma);
}

static Z3_solver new_solver(void *context, VvNode *lemma, VvMethod method) {
    return vv_solver_for(&((VvConfirmer *)context)->planner, lemma, method);
}

static void answered(void *context, const VvFormula *formula, VvNode *lemma, VvMethod method,
                     Z3_lbool answer) {
    VvConfirmer *confirmer = context;
    VvZ3Session *session = &confirmer->kernel.session;
    vv_note_answer(&confirmer->planner, lemma, method, answer);
    if (confirmer->smtlib_dir && lemma->is_confirmed && !confirmer->result.export_error) {
        const char *error =
            vv_export_lemma(&confirmer->planner.scratch, confirmer->smtlib_dir, formula, lemma);
        confirmer->result.export_error = error ? vv_arena_printf(confirmer->arena, "%s", error) : NULL;
    }
    Z3_solver_dec_ref(formula->z3, confirmer->kernel.solver);
    if (session->watchdog.has_struck || vv_z3_is_worn(session))
        vv_z3_pause(session);
}

// Z3 may crash where it gets no memory, and that would cost the verdict.
static bool has_room_for_z3(size_t besides) {
    void *room = mmap(NULL, room_for_z3 + besides, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return room != MAP_FAILED && munmap(room, room_for_z3 + besides) == 0;
}

size_t vv_room_for_record(void) {
    size_t bytes = VV_MOST_RECORD_BYTES;
    while (bytes > 0 && !has_room_for_z3(bytes))
        bytes /= 2;
    return bytes;
}

static void confirm_all(VvConfirmer *confirmer, VvRecords records) {
    VvKernel *kernel = &confirmer->kernel;
    VvPlanner *planner = &confirmer->planner;
    VV_FOR_EACH (steps, records) {
        VV_FOR_EACH (step, (*steps)->obligations)
            *VV_PUSH(kernel->arena, kernel->queue) = *step;
        planner->any_nan |= (*steps)->any_nan;
    }
    if (!has_room_for_z3(0))
        vv_arena_fail(&confirmer->work);
    // Quick lemmas come first, so that one hard step cannot keep the time from all the others.
    VvStepList hard = {0};
    for (uint32_t next = 0, next_hard = 0; !confirmer->result.refuted;) {
        bool is_hard = next == kernel->queue.count;
        if ((is_hard && next_hard == hard.count) || vv_seconds() >= kernel->deadline)
            return;
        VvStep *step = is_hard ? hard.items[next_hard++] : kernel->queue.items[next++];
        planner->tries_hard = is_hard;
        if (!vv_try_lemmas(planner, step)) {
            // More effort is of no use if every lemma was false.
            if (is_hard || planner->undecided == 0) {
                confirmer->result.refuted = vv_refute_step(planner, confirmer->arena, step);
            } else {
                vv_note_put_off(planner);
                *VV_PUSH(&confirmer->work, hard) = step;
            }
        }
        vv_arena_release(&planner->scratch);
    }
}

static void limit_cache(VvLemmas *lemmas) {
    if (lemmas->bytes <= most_cached_bytes)
        return;
    vv_arena_release(&lemmas->arena);
    lemmas->bytes = 0;
    memset(lemmas->buckets, 0, sizeof lemmas->buckets);
}

VvConfirmation vv_try_steps(VvConfirmer *confirmer, VvArena *arena, VvRecords records, double seconds) {
    double start = vv_seconds();
    VvKernel *kernel = &confirmer->kernel;
    uint32_t calls = kernel->session.calls;
    jmp_buf out_of_memory;
    limit_cache(&kernel->lemmas);
    confirmer->arena = arena;
    confirmer->result = (VvConfirmation){.was_tried = true};
    confirmer->work.out_of_memory = kernel->lemmas.arena.out_of_memory = &out_of_memory;
    confirmer->planner =
        (VvPlanner){kernel, .ranges.arena = &confirmer->work, .scratch.out_of_memory = &out_of_memory};
    kernel->arena = &confirmer->work;
    kernel->deadline = start + seconds;
    kernel->context = confirmer;
    kernel->new_solver = new_solver;
    kernel->next_method = next_method;
    kernel->answered = answered;
    kernel->queue = (VvStepList){0};
    if (setjmp(out_of_memory) == 0)
        confirm_all(confirmer, records);
    else
        confirmer->result.limit = "memory";
    vv_z3_pause(&kernel->session);

    VvConfirmation result = confirmer->result;
    VV_FOR_EACH (steps, records)
        if ((*steps)->confirmed < (*steps)->needed && vv_seconds() >= kernel->deadline)
            result.limit = "time";
    VV_FOR_EACH (steps, records)
        result.limit = (*steps)->unrecorded ? "memory" : result.limit;
    result.queries = kernel->session.calls - calls;
    vv_arena_release(&confirmer->planner.scratch);
    vv_arena_release(&confirmer->work);
    result.ms = 1e3 * (vv_seconds() - start);
    return result;
}
