# PyPy aborts in _missing_binary_insn.
# Found by vecverify hunt. For the log: PYPYLOG=jit-log-opt,jit-log-noopt-loop,vec-opt-loop:out.log
# Version:  PyPy 7.3.11 (Python 3.9.16)
# With `pypy3 --jit vec_all=1` it aborts with Fatal RPython error: AssertionError
# With `pypy3 --jit off` it prints, as it should: done
# At fault: line 5 of the log: label(p0, p1, p2, p3, p4, p5, i6, i7, i8, i9, i10, i11, descr=TargetToken(...))
#           PyPy aborts over this loop, in RegAlloc_consider_vec_guard_false > Assembler386_guard_vector > _missing_binary_insn
from array import array

def kernel(a, c, n):
    i = 0
    while i < n:
        c[i] = 20 + a[i]
        if a[i] == 256: return i
        i += 1

a = array('q', [11, 12, 13, 14, 15, 16, 17]) * 300
c = array('b', [1, 2, 3]) * 700
kernel(a[:], c[:], 2000)  # gets the loop compiled
print('done')
