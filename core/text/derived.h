// PyPy's operations and pure calls that have no row in the operation table, because they are a few of those
// that have. docs/pypy.md lists them.
#ifndef VV_TEXT_DERIVED_H
#define VV_TEXT_DERIVED_H

#include "ir/build.h"
#include "text/lex.h"

typedef enum VvDerivedKind {
    VV_DERIVED_PLAIN,
    VV_DERIVED_GUARD,     // its last operation is a guard, which still needs its edge
    VV_DERIVED_HOST_CALL, // its first is; see text/host_calls.h
    VV_DERIVED_TOKEN,     // its one operand is not written: it is the input VV_FORCE_TOKEN
} VvDerivedKind;

// The name of the input that force_token gives. Like those of other addresses, it is no variable's.
#define VV_FORCE_TOKEN "ForceToken()"

typedef struct VvDerived {
    const char *name;     // for a pure call, its "OS=N" or else its function
    const char *operands; // as in the operation table; c is the function that is called, and is left out
    // Appends the operations. The result, if there is one, is the last of them.
    void (*add)(VvBuilder b, const VvRef *args);
    VvDerivedKind kind;
} VvDerived;

// NULL if the statement is no such operation.
const VvDerived *vv_find_derived(const VvStatement *statement);

// An access to a string is an array's access with another offset, which only its name can show. NULL for
// any other operation.
const char *vv_string_access_name(const VvOp *op);

#endif
