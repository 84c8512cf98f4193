# PyPy aborts in Assembler386_genop_vec_pack_i.
# Found by vecverify hunt. For the log: PYPYLOG=jit-log-opt,jit-log-noopt-loop,vec-opt-loop:out.log
# Version:  PyPy 7.3.11 (Python 3.9.16)
# With `pypy3 --jit vec_all=1` it aborts with Fatal RPython error: AssertionError
# With `pypy3 --jit off` it prints, as it should: done
# At fault: line 5 of the log: label(p0, p1, p2, p3, p4, p5, i6, i7, i8, i9, i10, i11, descr=TargetToken(...))
#           PyPy aborts over this loop, in Assembler386__assemble > RegAlloc_walk_operations > Assembler386_genop_vec_pack_i
from array import array

def kernel(a, c, n):
    i = 0
    while i < n:
        c[i] = a[i]
        c[i + 1] = 3
        i += 2

a = array('i', [11, 12, 13, 14, 15, 16, 17]) * 600
c = array('i', [1, 2, 3]) * 1400
kernel(a[:], c[:], 4000)  # gets the loop compiled
print('done')
