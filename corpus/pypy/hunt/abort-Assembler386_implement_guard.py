# PyPy aborts in Assembler386_implement_guard.
# Found by vecverify hunt. For the log: PYPYLOG=jit-log-opt,jit-log-noopt-loop,vec-opt-loop:out.log
# Version:  PyPy 7.3.11 (Python 3.9.16)
# With `pypy3 --jit vec_all=1` it aborts with Fatal RPython error: AssertionError
# With `pypy3 --jit off` it prints, as it should: done
# At fault: line 5 of the log: label(p0, p1, p2, p3, p4, p5, p6, i7, p8, i9, i10, p11, i12, p13, p14, i15, p16, p17, i18, p19, descr=TargetToken(...))
#           PyPy aborts over this loop, in RegAlloc_walk_operations > RegAlloc_perform_guard > Assembler386_implement_guard

def kernel(a, b, c, n):
    for i in range(n):
        c[i] = float(a[2 * i] == b[i])

a = [11.0, 12.0, 13.0, 14.0, 15.0, 16.0, 17.0] * 600
b = [4.0, 5.0, 6.0, 7.0, 8.0] * 500
c = [1.0, 2.0, 3.0] * 700
kernel(a[:], b[:], c[:], 2000)  # gets the loop compiled
print('done')
