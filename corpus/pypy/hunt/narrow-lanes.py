# A 64-bit value is kept in narrower lanes, and loses its high bits.
# Found by vecverify hunt. For the log: PYPYLOG=jit-log-opt,jit-log-noopt-loop,vec-opt-loop:out.log
# Version:  PyPy 7.3.11 (Python 3.9.16)
# With `pypy3 --jit vec_all=1` it prints: 4294967349
# With `pypy3 --jit off` it prints, as it should: 53
# At fault: line 53 of the log: v21 = vec_int_sub(v20, v12)
#           AFTER leaves with i5 = 4294967330, where BEFORE has 34
from array import array

def kernel(a, n):
    s = 0
    i = 0
    while i < n:
        s = s + (a[i] - 2)
        i += 1
    return s

a = array('i', [11, 12, 13, 14, 15, 16, 17]) * 300
kernel(a[:], 2000)  # gets the loop compiled
a[5] = 0
print(kernel(a, 6))
