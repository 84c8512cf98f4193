// A JIT's own test, in C++: it has the checker prove one of its loops.
#include <vecverify_check.h>

#include <cstdio>
#include <memory>
#include <string>

// One of the library's internal names, which a host must be free to use.
extern "C" int vv_compile() {
    return 0;
}

int main() {
    const std::string text = "[i0, i1, i2]\n"
                             "i3 = int_lt(i0, i1)\n"
                             "guard_true(i3) [i0]\n"
                             "setarrayitem_raw(i2, i0, 7, descr=<ArrayS 4>)\n"
                             "i4 = int_add(i0, 1)\n"
                             "jump(i4, i1, i2)\n";
    const std::unique_ptr<VecverifyTrace, decltype(&vecverify_trace_free)> trace(
        vecverify_trace_parse(text.data(), text.size()), vecverify_trace_free);
    size_t size = 0;
    if (vecverify_compile_into(trace.get(), nullptr, nullptr, 0, &size, nullptr) !=
            VECVERIFY_BUFFER_TOO_SMALL ||
        size == 0 || vecverify_optimized_text(trace.get(), nullptr, nullptr, 0) == 0)
        return 3;
    VecverifyReport *report = nullptr;
    if (vecverify_check(trace.get(), nullptr, 60, nullptr, &report) != VECVERIFY_OK)
        return 2;
    std::puts(vecverify_report_text(report));
    const bool is_proved = vecverify_report_outcome(report) == VECVERIFY_PROVED;
    vecverify_report_free(report);
    return is_proved ? vv_compile() : 1;
}
