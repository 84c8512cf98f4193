# A vector guard leaves in a state that no iteration has.
# Found by vecverify hunt. For the log: PYPYLOG=jit-log-opt,jit-log-noopt-loop,vec-opt-loop:out.log
# Version:  PyPy 7.3.11 (Python 3.9.16)
# With `pypy3 --jit vec_all=1` it prints: 5 -1.5 17.0 2.0 3.0
# With `pypy3 --jit off` it prints, as it should: 5 -1.5 1.0 2.0 3.0
# At fault: line 71 of the log: vec_guard_false(v37, descr=<ResumeGuardCopiedDescr object at 0x...>) [p0, p2, p3, p4, p5, p6, p1, i13, i7, f36]
#           AFTER leaves 17.0 in [i12 + 48], where BEFORE has 1.0
from array import array

def kernel(a, b, c, n):
    i = 0
    while i < n:
        c[i] = a[i]
        if a[i] != b[i]: return i
        i += 1

a = array('d', [11, 12, 13, 14, 15, 16, 17]) * 300
b = array('d', [11, 12, 13, 14, 15, 16, 17]) * 300
c = array('d', [1, 2, 3]) * 700
kernel(a[:], b[:], c[:], 2000)  # gets the loop compiled
a[5] = -1.5
print(kernel(a, b, c, 7), *c[5:9])
