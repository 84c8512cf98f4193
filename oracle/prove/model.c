#include "oracle/prove/model.h"

#include "ir/access.h"

// PyPy's back end puts a barrier before each store of a reference into an object, unless it is null.
static bool needs_write_barrier(const VvTrace *trace, const VvOp *op) {
    if (op->opcode == VV_VEC_STORE)
        return op->descr->element == 'P';
    if (op->opcode != VV_SETFIELD_GC && op->opcode != VV_SETARRAYITEM_GC)
        return false;
    VvRef value = vv_access_of(trace, op).value;
    int64_t bits = 0;
    bool is_null = vv_known_const(trace, value, &bits) && bits == 0;
    return (op->descr->element == 'P' || vv_op(trace, value)->type.kind == VV_KIND_REF) && !is_null;
}

// References, doubles and the ticker have 8 bytes. A log does not say how many an integer field has.
static bool guesses_field_size(const VvTrace *trace, const VvOp *op) {
    VvOpClass class = vv_op_class(op->opcode);
    if ((class != VV_CLASS_LOAD && class != VV_CLASS_STORE) || !op->descr ||
        op->descr->kind != VV_DESCR_FIELD)
        return false;
    VvRegion region = vv_access_of(trace, op).region;
    bool is_integer = op->descr->element == 'S' || op->descr->element == 'U';
    return is_integer && !op->descr->is_sized && (region == VV_REGION_FIELD || region == VV_REGION_PLAIN);
}

static bool tests_class(const VvTrace *trace, const VvOp *op) {
    (void)trace;
    return vv_is_class_guard(op->opcode);
}

typedef bool Test(const VvTrace *trace, const VvOp *op);

static bool holds_anywhere(const VvProgram *source, Test *test) {
    VV_FOR_EACH (trace, source->traces)
        VV_FOR_EACH (op, (*trace)->ops)
            if (test(*trace, op))
                return true;
    return false;
}

uint32_t vv_model_assumptions(const VvProgram *source, const char *names[VV_MODEL_ASSUMPTIONS]) {
    static const struct {
        const char *name;
        Test *applies_to;
    } gaps[VV_MODEL_ASSUMPTIONS] = {{"word-fields", guesses_field_size},
                                    {"class-pointers", tests_class},
                                    {"no-write-barrier", needs_write_barrier}};
    uint32_t count = 0;
    for (uint32_t k = 0; k < VV_MODEL_ASSUMPTIONS; k++)
        if (holds_anywhere(source, gaps[k].applies_to))
            names[count++] = gaps[k].name;
    return count;
}
