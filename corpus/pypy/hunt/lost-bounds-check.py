# A bounds check is lost, so the loop runs past an array's end.
# Found by vecverify hunt. For the log: PYPYLOG=jit-log-opt,jit-log-noopt-loop,vec-opt-loop:out.log
# Version:  PyPy 7.3.11 (Python 3.9.16)
# With `pypy3 --jit vec_all=1` it prints: None
# With `pypy3 --jit off` it prints, as it should: IndexError
# At fault: line 45 of the log: i13 = int_le(i7, i10)
#           AFTER leaves 17.0 in [i11 + 56], where BEFORE has 2.0
from array import array

def kernel(a, c, n):
    i = 0
    while i < n:
        c[i + 1] = a[i]
        i += 1

a = array('d', [11, 12, 13, 14, 15, 16, 17]) * 300
c = array('d', [1, 2, 3]) * 700
kernel(a[:], c[:], 2000)  # gets the loop compiled
del c[7:]
try: result = kernel(a, c, 7)
except Exception as error: result = type(error).__name__
print(result)
