# A guard is moved above an earlier iteration, which is skipped when it fails.
# Found by vecverify hunt. For the log: PYPYLOG=jit-log-opt,jit-log-noopt-loop,vec-opt-loop:out.log
# Version:  PyPy 7.3.11 (Python 3.9.16)
# With `pypy3 --jit vec_all=1` it prints: IndexError -15.0 16.0
# With `pypy3 --jit off` it prints, as it should: IndexError -15.0 -16.0
# At fault: line 50 of the log: guard_false(i18, descr=<CompileLoopVersionDescr object at 0x...>) [p0, p1, p2, p3, p4, i17, i6, p7, i8, p9]
#           AFTER leaves 16.0 in [p9 + 56], where BEFORE has -16.0

def kernel(a, n):
    i = 0
    while i < n:
        a[i] = -a[i]
        i += 1

a = [11.0, 12.0, 13.0, 14.0, 15.0, 16.0, 17.0] * 300
kernel(a[:], 2000)  # gets the loop compiled
del a[6:]
try: result = kernel(a, 7)
except Exception as error: result = type(error).__name__
print(result, *a[4:6])
