# The vectorized trace is malformed.
# Found by vecverify hunt. For the log: PYPYLOG=jit-log-opt,jit-log-noopt-loop,vec-opt-loop:out.log
# Version:  PyPy 7.3.11 (Python 3.9.16)
# With `pypy3 --jit vec_all=1` it dies of SIGABRT: ~~~ Crash in JIT! <KeyError object at 0x...>
# With `pypy3 --jit off` it prints, as it should: done
# At fault: line 67 of the log: v42 = vec_pack_i(v38, i39, 1, 1)
#           'i39' is not defined

def kernel(a, c, n):
    i = 0
    while i < n:
        c[i] = a[i] << 1
        i += 1

a = [11, 12, 13, 14, 15, 16, 17] * 300
c = [1, 2, 3] * 700
kernel(a[:], c[:], 2000)  # gets the loop compiled
print('done')
