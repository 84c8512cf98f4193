#include "oracle/z3/session.h"

#include <limits.h>

enum { CALLS_PER_CONTEXT = 1000 }; // a context only grows
static const uint64_t default_memory_limit = UINT64_C(1) << 30;
static const uint64_t most_bytes_in_an_idle_context = UINT64_C(64) << 20;

Z3_context vv_z3_resume(VvZ3Session *session, double deadline) {
    if (!session->z3) {
        Z3_config config = Z3_mk_config();
        session->bytes_before_context = Z3_get_estimated_alloc_size();
        session->z3 = Z3_mk_context(config);
        Z3_del_config(config);
        Z3_set_error_handler(session->z3, NULL);
    }
    if (!session->is_watched)
        vv_watchdog_start(&session->watchdog, session->z3, deadline,
                          session->memory_limit ? session->memory_limit : default_memory_limit);
    session->is_watched = true;
    return session->z3;
}

bool vv_z3_is_worn(const VvZ3Session *session) {
    return session->calls_in_context >= CALLS_PER_CONTEXT ||
           Z3_get_estimated_alloc_size() > session->bytes_before_context + most_bytes_in_an_idle_context;
}

bool vv_z3_pause(VvZ3Session *session) {
    if (!session->is_watched)
        return true;
    session->is_watched = false;
    bool has_struck = vv_watchdog_stop(&session->watchdog);
    if (has_struck || vv_z3_is_worn(session))
        vv_z3_restart(session);
    return !has_struck;
}

void vv_z3_restart(VvZ3Session *session) {
    if (session->z3)
        Z3_del_context(session->z3);
    session->z3 = NULL;
    session->calls_in_context = 0;
}

static void set_number(Z3_context z3, Z3_params params, const char *name, unsigned value) {
    Z3_params_set_uint(z3, params, Z3_mk_string_symbol(z3, name), value);
}

Z3_solver vv_z3_limit(VvZ3Session *session, Z3_solver solver, uint32_t effort, bool for_integers) {
    Z3_context z3 = session->z3;
    session->calls++;
    session->calls_in_context++;
    Z3_solver_inc_ref(z3, solver);
    Z3_params params = Z3_mk_params(z3);
    Z3_params_inc_ref(z3, params);
    // Otherwise each check replaces the host's action for SIGINT.
    Z3_params_set_bool(z3, params, Z3_mk_string_symbol(z3, "ctrl_c"), false);
    set_number(z3, params, "timeout", UINT_MAX); // none, whatever the host has set for all of Z3
    set_number(z3, params, "rlimit", effort);
    if (for_integers)
        set_number(z3, params, "arith.solver", 2); // the older simplex solver
    Z3_solver_set_params(z3, solver, params);
    Z3_params_dec_ref(z3, params);
    return solver;
}
