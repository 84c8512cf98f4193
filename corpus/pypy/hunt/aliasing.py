# The vectorizer takes two arrays for distinct, and they are one.
# Found by vecverify hunt. For the log: PYPYLOG=jit-log-opt,jit-log-noopt-loop,vec-opt-loop:out.log
# Version:  PyPy 7.3.11 (Python 3.9.16)
# With `pypy3 --jit vec_all=1` it prints: None 11.0 15.0 17.0 11.0
# With `pypy3 --jit off` it prints, as it should: None 11.0 11.0 17.0 11.0
# At fault: line 52 of the log: vec_store(i11, i21, v19, 8, 0, descr=<ArrayF 8>)
#           AFTER leaves 15.0 in [i11 + 40], where BEFORE has 14.0
from array import array

def kernel(a, c, n):
    i = 0
    while i < n:
        c[i + 1] = a[i]
        i += 1

a = array('d', [11, 12, 13, 14, 15, 16, 17]) * 300
c = array('d', [1, 2, 3]) * 700
kernel(a[:], c[:], 2000)  # gets the loop compiled
print(kernel(a, a, 5), *a[4:8])
