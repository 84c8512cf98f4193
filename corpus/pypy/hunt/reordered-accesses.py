# Two accesses to one item change places.
# Found by vecverify hunt. For the log: PYPYLOG=jit-log-opt,jit-log-noopt-loop,vec-opt-loop:out.log
# Version:  PyPy 7.3.11 (Python 3.9.16)
# With `pypy3 --jit vec_all=1` it prints: None 14.0 7.0 16.0 3.0
# With `pypy3 --jit off` it prints, as it should: None 14.0 15.0 16.0 3.0
# At fault: line 62 of the log: vec_store(i11, i6, v25, 8, 0, descr=<ArrayF 8>)
#           AFTER leaves 7.0 in [i11 + 24], where BEFORE has 15.0
from array import array

def kernel(a, c, n):
    i = 0
    while i < n:
        a[i] = float(7)
        c[i] = a[i + 1]
        i += 1

a = array('d', [11, 12, 13, 14, 15, 16, 17]) * 300
c = array('d', [1, 2, 3]) * 700
kernel(a[:], c[:], 2000)  # gets the loop compiled
print(kernel(a, c, 5), *c[2:6])
