# The vectorized trace gets a wrong value from vec_int_sub.
# Found by vecverify hunt. For the log: PYPYLOG=jit-log-opt,jit-log-noopt-loop,vec-opt-loop:out.log
# Version:  PyPy 7.3.11 (Python 3.9.16)
# With `pypy3 --jit vec_all=1` it prints: None -11 12 13 14
# With `pypy3 --jit off` it prints, as it should: None -11 -12 -13 -14
# At fault: line 55 of the log: v20 = vec_int_sub(v19, v11)
#           AFTER leaves 12 in [i8 + 8], where BEFORE has -12
from array import array

def kernel(a, n):
    i = 0
    while i < n:
        a[i] = 1 - a[i]
        i += 1

a = array('i', [11, 12, 13, 14, 15, 16, 17]) * 300
kernel(a[:], 2000)  # gets the loop compiled
print(kernel(a, 6), *a[1:5])
