# PyPy aborts in Guard_inhert_attributes.
# Found by vecverify hunt. For the log: PYPYLOG=jit-log-opt,jit-log-noopt-loop,vec-opt-loop:out.log
# Version:  PyPy 7.3.11 (Python 3.9.16)
# With `pypy3 --jit vec_all=1` it aborts with Fatal RPython error: AssertionError
# With `pypy3 --jit off` it prints, as it should: done
# At fault: line 5 of the log: label(p0, p1, p2, p3, p4, p5, p6, i7, p8, i9, i10, i11, i12, i13, i14, i15, i16, descr=TargetToken(...))
#           PyPy aborts over this loop, in GuardStrengthenOpt_collect_guard_information > GuardStrengthenOpt_record_guard > Guard_inhert_attributes
from array import array

def kernel(a, b, c, n):
    for i in range(n):
        c[i] = b[2 * i + 1]
        c[i + 1] = a[i + 1] + c[i + 2]

a = array('d', [11, 12, 13, 14, 15, 16, 17]) * 300
b = array('d', [4, 5, 6, 7, 8]) * 900
c = array('d', [1, 2, 3]) * 700
kernel(a[:], b[:], c[:], 2000)  # gets the loop compiled
print('done')
