# PyPy aborts in Guard_set_to_none.
# Found by vecverify hunt. For the log: PYPYLOG=jit-log-opt,jit-log-noopt-loop,vec-opt-loop:out.log
# Version:  PyPy 7.3.11 (Python 3.9.16)
# With `pypy3 --jit vec_all=1` it aborts with Fatal RPython error: AssertionError
# With `pypy3 --jit off` it prints, as it should: done
# At fault: line 5 of the log: label(p0, p1, p2, p3, p4, i5, i6, i7, descr=TargetToken(...))
#           PyPy aborts over this loop, in VectorizingOptimizer_run_optimization > GuardStrengthenOpt_eliminate_array_bound_checks > Guard_set_to_none
from array import array

def kernel(a, n):
    i = n
    while i > 0:
        a[i] = float(1)
        i -= 1

a = array('d', [11, 12, 13, 14, 15, 16, 17]) * 300
kernel(a[:], 2000)  # gets the loop compiled
print('done')
