// Tells the lifter how the trace spells what one instruction does. A wrong answer can only make a proof slow,
// or fail.
#ifndef VV_ORACLE_MACHINE_ADVICE_H
#define VV_ORACLE_MACHINE_ADVICE_H

#include "oracle/lifter/formulas.h"
#include "oracle/prove/execute.h"

const VvAdviser *vv_new_adviser(VvTerms *terms, VvSymFrame frame);

#endif
