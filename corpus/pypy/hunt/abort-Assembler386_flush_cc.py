# PyPy aborts in Assembler386_flush_cc.
# Found by vecverify hunt. For the log: PYPYLOG=jit-log-opt,jit-log-noopt-loop,vec-opt-loop:out.log
# Version:  PyPy 7.3.11 (Python 3.9.16)
# With `pypy3 --jit vec_all=1` it aborts with Fatal RPython error: AssertionError
# With `pypy3 --jit off` it prints, as it should: done
# At fault: line 5 of the log: label(p0, p1, p2, p3, p4, p5, i6, i7, p8, i9, p10, p11, i12, p13, descr=TargetToken(...))
#           PyPy aborts over this loop, in Assembler386__assemble > RegAlloc_walk_operations > Assembler386_flush_cc

def kernel(a, c, n):
    i = 0
    while i < n:
        c[i] = a[i]
        c[i] = a[i - 1]
        i += 1

a = [11.0, 12.0, 13.0, 14.0, 15.0, 16.0, 17.0] * 300
c = [1.0, 2.0, 3.0] * 700
kernel(a[:], c[:], 2000)  # gets the loop compiled
print('done')
