# The trace is proved, so PyPy's back end is at fault, probably for comparisons.
# Found by vecverify hunt. For the log: PYPYLOG=jit-log-opt,jit-log-noopt-loop,vec-opt-loop:out.log
# Version:  PyPy 7.3.11 (Python 3.9.16)
# With `pypy3 --jit vec_all=1` it prints: None 2.1666666666666665 inf inf 3.0
# With `pypy3 --jit off` it prints, as it should: None 2.1666666666666665 2.0 1.875 3.0
# At fault: line 65 of the log: v31 = vec_float_eq(v30, v19)
#           AFTER is proved to do what BEFORE does, assuming no-alias, no-signals, readable, no-wrap
from array import array

def kernel(a, b, c, n):
    i = 0
    while i < n:
        c[i] = a[i] / b[i]
        i += 1

a = array('d', [11, 12, 13, 14, 15, 16, 17]) * 300
b = array('d', [4, 5, 6, 7, 8]) * 500
c = array('d', [1, 2, 3]) * 700
kernel(a[:], b[:], c[:], 2000)  # gets the loop compiled
print(kernel(a, b, c, 5), *c[2:6])
