// The one place where the judges meet the optimizer in core/.
#ifndef VV_ORACLE_API_OWN_OPTIMIZER_H
#define VV_ORACLE_API_OWN_OPTIMIZER_H

#include "oracle/check/optimizer.h"
#include "pipeline/compile.h"

extern const VvOptimizer vv_own_optimizer;

#endif
