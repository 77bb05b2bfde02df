// In a build without a GPU back end, the tests that would call these are skipped.
#include <stdexcept>

#include "application.hpp"

namespace faltung::test::application {
namespace {

[[noreturn]] void absent() { throw std::logic_error("this build has no GPU back end"); }

}  // namespace

void* create_stream(bool) { absent(); }
void destroy_stream(void*) { absent(); }
std::vector<void*> default_streams() { absent(); }
void* allocate(std::size_t) { absent(); }
void deallocate(void*) { absent(); }
void set_bytes(void*, void*, int, std::size_t) { absent(); }
std::function<void()> capture(void*, const std::function<void()>&, void*) { absent(); }
bool reports_the_end_of_graphs() { absent(); }
std::intptr_t current() { absent(); }
void* create_context() { absent(); }
void in_context(void*, const std::function<void()>&) { absent(); }
bool leave_an_error() { absent(); }
bool take_error() { absent(); }
int warp_width_attribute() { absent(); }

}  // namespace faltung::test::application
