import array
import threading


def kernel(a, b, c, n):
    i = 0
    while i < n:
        c[i] = a[i] + b[i]
        i += 1


def double(a, c):
    for i in range(len(a)):
        c[i] = a[i] * 2.0


thread = threading.Thread(target=lambda: None)
thread.start()
thread.join()
n = 5000
a, b, c = (array.array("d", [x]) * n for x in (1.0, 2.0, 0.0))
for _ in range(5):
    kernel(a, b, c, n)
    double(c, c)
print(c[0], c[-1])
