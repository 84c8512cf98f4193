# A test on the items fails in the scalar loop, and passes in lanes.
# Found by vecverify hunt. For the log: PYPYLOG=jit-log-opt,jit-log-noopt-loop,vec-opt-loop:out.log
# Version:  PyPy 7.3.11 (Python 3.9.16)
# With `pypy3 --jit vec_all=1` it prints: None
# With `pypy3 --jit off` it prints, as it should: OverflowError
# At fault: line 60 of the log: vec_store(i8, i5, v23, 1, 0, descr=<ArrayU 1>)
#           AFTER leaves 19 in [i8 + 17], where BEFORE has 255
from array import array

def kernel(a, n):
    i = 0
    while i < n:
        a[i] = a[i] + 20
        i += 1

a = array('B', [11, 12, 13, 14, 15, 16, 17]) * 300
kernel(a[:], 2000)  # gets the loop compiled
a[17] = 255
try: result = kernel(a, 18)
except Exception as error: result = type(error).__name__
print(result)
