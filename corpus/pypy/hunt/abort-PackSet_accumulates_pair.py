# PyPy aborts in PackSet_accumulates_pair.
# Found by vecverify hunt. For the log: PYPYLOG=jit-log-opt,jit-log-noopt-loop,vec-opt-loop:out.log
# Version:  PyPy 7.3.11 (Python 3.9.16)
# With `pypy3 --jit vec_all=1` it aborts with Fatal RPython error: AssertionError
# With `pypy3 --jit off` it prints, as it should: done
# At fault: line 5 of the log: label(p0, p1, p2, p3, p4, p5, p6, i7, i8, i9, p10, i11, p12, p13, i14, p15, p16, i17, p18, descr=TargetToken(...))
#           PyPy aborts over this loop, in VectorizingOptimizer_follow_def_uses > PackSet_can_be_packed > PackSet_accumulates_pair
from __pypy__.intop import int_add

def kernel(a, b, c, n):
    s = 0
    i = 0
    while i < n:
        s = int_add(s, a[i])
        c[i] = s + b[i]
        i += 1
    return s

a = [11, 12, 13, 14, 15, 16, 17] * 300
b = [4, 5, 6, 7, 8] * 500
c = [1, 2, 3] * 700
kernel(a[:], b[:], c[:], 2000)  # gets the loop compiled
print('done')
