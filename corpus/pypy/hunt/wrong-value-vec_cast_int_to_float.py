# The vectorized trace gets a wrong value from vec_cast_int_to_float.
# Found by vecverify hunt. For the log: PYPYLOG=jit-log-opt,jit-log-noopt-loop,vec-opt-loop:out.log
# Version:  PyPy 7.3.11 (Python 3.9.16)
# With `pypy3 --jit vec_all=1` it prints: None 14.0 0.0 3.0 1.0
# With `pypy3 --jit off` it prints, as it should: None 14.0 4.611686018427388e+18 3.0 1.0
# At fault: line 54 of the log: v24 = vec_cast_int_to_float(v23)
#           AFTER leaves 0.0 in [i11 + 32], where BEFORE has 4.6116860184273879e+18
from array import array

def kernel(a, c, n):
    i = 0
    while i < n:
        c[i] = float(a[i])
        i += 1

a = array('q', [11, 12, 13, 14, 15, 16, 17]) * 300
c = array('d', [1, 2, 3]) * 700
kernel(a[:], c[:], 2000)  # gets the loop compiled
a[4] = 4611686018427387904
print(kernel(a, c, 5), *c[3:7])
