// A C++ exception from a driver or a callback reaches the application.
#include "rig.h"
#include <stdexcept>
#include <string>

static void fail() { throw std::runtime_error("thrown"); }

static void expect_exception(action in_driver) {
    try {
        query(in_driver);
    } catch (const std::runtime_error &error) {
        CHECK(error.what() == std::string("thrown"));
        return;
    }
    CHECK(!"an exception arrives");
}

int main() {
    start();
    expect_exception(fail);
    tool tools[2] = {};
    for (long count = 1; count <= 2; count++) {
        tool &last = tools[count - 1];
        attach(&last);
        for (action *place : {&last.in_prologue, &last.in_epilogue}) {
            *place = fail;
            expect_exception(nullptr);
            *place = nullptr;
            CHECK(traced_by() == count);
        }
        expect_exception(fail);
    }
    for (tool &each : tools) finish_tracer(each.handle);
}
