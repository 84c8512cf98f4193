# PyPy aborts in MachineCodeBlockWrapper_INSN.
# Found by vecverify hunt. For the log: PYPYLOG=jit-log-opt,jit-log-noopt-loop,vec-opt-loop:out.log
# Version:  PyPy 7.3.11 (Python 3.9.16)
# With `pypy3 --jit vec_all=1` it aborts with Fatal RPython error: AssertionError
# With `pypy3 --jit off` it prints, as it should: done
# At fault: line 5 of the log: label(p0, p1, p2, p3, p4, p5, p6, f7, i8, i9, i10, i11, i12, i13, i14, i15, descr=TargetToken(...))
#           PyPy aborts over this loop, in RegAlloc_consider_vec_guard_true > Assembler386_guard_vector > MachineCodeBlockWrapper_INSN
from array import array

def kernel(a, b, c, n):
    s = 0.0
    i = 0
    while i < n:
        c[i] = a[i] == b[i]
        s = s + (a[i] == a[i])
        i += 1
    return s

a = array('d', [11, 12, 13, 14, 15, 16, 17]) * 300
b = array('d', [4, 5, 6, 7, 8]) * 500
c = array('b', [1, 2, 3]) * 700
kernel(a[:], b[:], c[:], 2000)  # gets the loop compiled
print('done')
