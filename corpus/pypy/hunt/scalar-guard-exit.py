# A scalar guard between vector operations leaves in a state that no iteration has.
# Found by vecverify hunt. For the log: PYPYLOG=jit-log-opt,jit-log-noopt-loop,vec-opt-loop:out.log
# Version:  PyPy 7.3.11 (Python 3.9.16)
# With `pypy3 --jit vec_all=1` it prints: None 15 1 9223372036854775809 3
# With `pypy3 --jit off` it prints, as it should: None 15 16 9223372036854775809 3
# At fault: line 65 of the log: guard_no_overflow(descr=<ResumeGuardCopiedDescr object at 0x...>) [p0, p2, p3, p4, p5, p1, i22, i7]
#           AFTER leaves 1 in [p13 + 40], where BEFORE has 16

def kernel(a, c, n):
    i = 0
    while i < n:
        c[i] = a[i] + 2
        i += 1

a = [11, 12, 13, 14, 15, 16, 17] * 300
c = [1, 2, 3] * 700
kernel(a[:], c[:], 2000)  # gets the loop compiled
a[4] = 9223372036854775807
print(kernel(a, c, 5), *c[2:6])
