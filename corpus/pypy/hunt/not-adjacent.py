# Items that are not neighbours are moved as one vector.
# Found by vecverify hunt. For the log: PYPYLOG=jit-log-opt,jit-log-noopt-loop,vec-opt-loop:out.log
# Version:  PyPy 7.3.11 (Python 3.9.16)
# With `pypy3 --jit vec_all=1` it prints: None 11.0 12.0 3.0 1.0
# With `pypy3 --jit off` it prints, as it should: None 11.0 11.0 3.0 1.0
# At fault: line 46 of the log: vec_store(i10, i6, v18, 8, 0, descr=<ArrayF 8>)
#           AFTER leaves 12.0 in [i10 + 32], where BEFORE has 11.0
from array import array

def kernel(a, c, n):
    i = 0
    while i < n:
        c[i] = a[0]
        i += 1

a = array('d', [11, 12, 13, 14, 15, 16, 17]) * 100
c = array('d', [1, 2, 3]) * 700
kernel(a[:], c[:], 2000)  # gets the loop compiled
print(kernel(a, c, 5), *c[3:7])
