// The run-time compiler and the kernel cache, which need no GPU.
#include <unistd.h>

#include "backends/modules/disk_cache.hpp"

#include <filesystem>
#include <fstream>
#include <set>

#include "contract.hpp"
#include "kernels.hpp"

namespace faltung::test {
namespace {

namespace fs = std::filesystem;
using detail::Digest;
using detail::DiskCache;

constexpr std::size_t plenty = 1 << 20;

std::vector<std::byte> payload(std::size_t n, int seed = 0) {
  std::vector<std::byte> bytes(n);
  for (std::size_t i = 0; i < n; ++i) bytes[i] = static_cast<std::byte>(i * 7 + static_cast<std::size_t>(seed));
  return bytes;
}

void flip_bit(const std::string& path, std::streamoff at) {
  std::fstream file(path, std::ios::in | std::ios::out | std::ios::binary);
  const int byte = file.seekg(at).get();
  file.seekp(at).put(static_cast<char>(byte ^ 1 << at % 8));
}

TEST(CacheKey, DependsOnAllThatTheBinaryDoes) {
  const Source source{"a", "text", {{"h", "x"}}, {"-O1"}};
  const std::set<Digest> keys = {detail::cache_key(source, "gfx90a:xnack-", "6.3", "1"),
                                 detail::cache_key(source, "gfx90a:xnack+", "6.3", "1"),
                                 detail::cache_key(source, "gfx90a:xnack-", "6.4", "1"),
                                 detail::cache_key(source, "gfx90a:xnack-", "6.3", "2"),
                                 detail::cache_key({"a", "text", {{"h", "x"}}, {"-O2"}}, "gfx90a:xnack-", "6.3", "1"),
                                 detail::cache_key({"a", "text", {{"h", "y"}}, {"-O1"}}, "gfx90a:xnack-", "6.3", "1"),
                                 detail::cache_key({"a", "text", {}, {"h", "x", "-O1"}}, "gfx90a:xnack-", "6.3", "1"),
                                 detail::cache_key({"at", "ext", {{"h", "x"}}, {"-O1"}}, "gfx90a:xnack-", "6.3", "1")};
  EXPECT_EQ(keys.size(), 8U);
  EXPECT_TRUE(keys.contains(detail::cache_key(source, "gfx90a:xnack-", "6.3", "1")));
}

TEST(DiskCaches, MakeAPrivateFolderAndTrustOnlyPrivateEntries) {
  const TemporaryFolder folder;
  const DiskCache cache(folder.path() + "/a/b", plenty);
  EXPECT_FALSE(cache.load({1, 2}));
  cache.store({1, 2}, payload(100));
  EXPECT_TRUE(cache.load({1, 2}) == payload(100));
  EXPECT_EQ(fs::status(folder.path() + "/a/b").permissions(), fs::perms::owner_all);
  EXPECT_EQ(fs::status(cache.path_of({1, 2})).permissions(), fs::perms::owner_read | fs::perms::owner_write);
  fs::permissions(cache.path_of({1, 2}), fs::perms::others_write, fs::perm_options::add);
  EXPECT_FALSE(cache.load({1, 2}));
}

TEST(DiskCaches, MissOnAnyDamage) {
  const TemporaryFolder folder;
  const DiskCache cache(folder.path(), plenty);
  const std::string path = cache.path_of({1, 2});
  cache.store({1, 2}, payload(61));
  const auto size = static_cast<std::streamoff>(fs::file_size(path));
  for (std::streamoff at = 0; at < size; ++at) {
    cache.store({1, 2}, payload(61));
    flip_bit(path, at);
    EXPECT_FALSE(cache.load({1, 2})) << "a flip at " << at;
    cache.store({1, 2}, payload(61));
    fs::resize_file(path, static_cast<std::uintmax_t>(at));
    EXPECT_FALSE(cache.load({1, 2})) << "a cut at " << at;
  }
  cache.store({1, 2}, payload(61));
  fs::copy_file(path, cache.path_of({1, 3}));
  EXPECT_FALSE(cache.load({1, 3})) << "another key's entry";
  EXPECT_TRUE(cache.load({1, 2}));
}

TEST(DiskCaches, GetOverFoldersThatCannotBeWritten) {
  const TemporaryFolder folder;
  std::ofstream(folder.path() + "/file") << "not a folder";
  std::vector<std::string> paths = {"", folder.path() + "/file", folder.path() + "/file/below"};
  fs::permissions(folder.path(), fs::perms::owner_read | fs::perms::owner_exec);
  if (geteuid() != 0) paths.push_back(folder.path());
  for (const std::string& path : paths) {
    const DiskCache cache(path, plenty);
    cache.store({1, 2}, payload(10));
    cache.shrink_to(0);
    EXPECT_FALSE(cache.load({1, 2})) << path;
    EXPECT_EQ(cache.usage().entries, 0U);
  }
}

TEST(DiskCaches, EvictTheLeastRecentlyUsedAndNothingForeign) {
  const TemporaryFolder folder;
  const DiskCache cache(folder.path(), 3500);
  const std::string abandoned = folder.path() + "/" + std::string(32, 'a') + ".draft-123456";
  for (const std::string& path : {folder.path() + "/notes.kernel", abandoned}) {
    std::ofstream(path) << "text";
    fs::last_write_time(path, fs::file_time_type::clock::now() - std::chrono::hours(100));
  }
  for (std::uint64_t i = 0; i < 3; ++i) {
    cache.store({i, 0}, payload(1000));
    fs::last_write_time(cache.path_of({i, 0}), fs::file_time_type::clock::now() - std::chrono::hours(10 - i));
  }
  EXPECT_TRUE(cache.load({0, 0}));
  cache.store({3, 0}, payload(1000));
  EXPECT_FALSE(cache.load({1, 0}));
  EXPECT_TRUE(cache.load({0, 0}) && cache.load({2, 0}) && cache.load({3, 0}));
  cache.shrink_to(0);
  EXPECT_EQ(cache.usage().bytes, 0U);
  EXPECT_TRUE(fs::exists(folder.path() + "/notes.kernel"));
  EXPECT_FALSE(fs::exists(abandoned));
}

const Role find_folder("find-folder", [](const Arguments&) {
  const auto folder_with = [](const char* variable, const char* value) {
    setenv(variable, value, 1);
    return KernelCacheOptions::from_environment().directory;
  };
  clearenv();
  EXPECT_EQ(KernelCacheOptions::from_environment().directory, "");
  EXPECT_EQ(folder_with("HOME", "/home"), "/home/.cache/faltung");
  EXPECT_EQ(folder_with("XDG_CACHE_HOME", "relative"), "/home/.cache/faltung");
  EXPECT_EQ(folder_with("XDG_CACHE_HOME", "/xdg"), "/xdg/faltung");
  EXPECT_EQ(folder_with("FALTUNG_CACHE_DIR", "own"), "own");
  EXPECT_EQ(folder_with("FALTUNG_CACHE_DIR", ""), "");
  return 0;
});

TEST(KernelCaches, FindTheirFolderInTheEnvironment) { EXPECT_EQ(failures_of(find_folder, {}), 0); }

std::string some_architecture() { return gpu_backend() == "HIP" ? "gfx90a" : "sm_80"; }

const Role rank("rank", [](const Arguments& arguments) {
  const DiskCache disk(arguments[0] + "/raw", plenty);
  for (int round = 0; round < 20; ++round) {
    disk.store({1, 2}, payload(50000));
    if (disk.load({1, 2}) != payload(50000)) return 1;
  }
  if (!compiler_available()) return 0;
  return KernelCache({arguments[0]}).binary(add_source(), some_architecture()).empty() ? 1 : 0;
});

TEST(KernelCaches, SixteenProcessesStartOnOneColdFolder) {
  const TemporaryFolder folder;
  const std::string cold = folder.path() + "/cold";
  EXPECT_EQ(failures_of(rank, {cold}, 16), 0);
  EXPECT_EQ(std::distance(fs::directory_iterator(cold + "/raw"), {}), 1);
  EXPECT_EQ(KernelCache({cold}).statistics().disk_entries, compiler_available() ? 1U : 0U);
}

TEST(KernelCaches, TheHostHasNoModules) {
  EXPECT_TRUE(fails(ErrorCode::unsupported, "host", [] { KernelCache::instance().get(Device::host(), add_source()); }));
}

const Role lack_compiler("lack-compiler", [](const Arguments& arguments) {
  setenv("FALTUNG_RTC_LIBRARY", arguments[0].c_str(), 1);
  const std::string reason = gpu_backend() == "none" ? "without a GPU back end" : arguments[0];
  EXPECT_FALSE(compiler_available());
  EXPECT_TRUE(fails(ErrorCode::unsupported, reason, [] { compile(add_source(), some_architecture()); }));
  return 0;
});

TEST(Compilers, OneThatIsMissingIsAnErrorWithTheReason) {
  const TemporaryFolder folder;
  EXPECT_EQ(failures_of(lack_compiler, {folder.path() + "/libnothing.so"}), 0);
}

#ifdef FALTUNG_WATCHFUL_COMPILER
const Role crowd_compiler("crowd-compiler", [](const Arguments&) {
  setenv("FALTUNG_RTC_LIBRARY", FALTUNG_WATCHFUL_COMPILER, 1);
  in_threads(16, [](int) {
    EXPECT_EQ(compile(add_source(), some_architecture()).binary.at(0), std::byte{FALTUNG_USES_NVRTC});
  });
  return 0;
});

TEST(Compilers, RunSideBySideOnlyIfTheyAreNvrtc) { EXPECT_EQ(failures_of(crowd_compiler, {}), 0); }
#endif

class WithCompiler : public testing::Test {
  void SetUp() override {
    if (!compiler_available()) GTEST_SKIP() << "no run-time compiler";
  }
};

TEST_F(WithCompiler, ErrorsCarryTheLog) {
  const Source broken{"broken.cu", "\n\nextern \"C\" __global__ void f() { undeclared_thing(); }"};
  EXPECT_TRUE(fails(ErrorCode::compilation, "undeclared_thing", [&] { compile(broken, some_architecture()); }));
  EXPECT_TRUE(fails(ErrorCode::compilation, "", [] { compile(add_source(), "abacus"); }));
}

TEST_F(WithCompiler, TheLanguageIsCpp20UnlessAnOptionSaysOtherwise) {
  const std::string kernel = "extern \"C\" __global__ void f() {}\n";
  const Compiled compiled = compile({"new.cu", kernel + "static_assert(__cplusplus >= 202002L);"}, some_architecture());
  EXPECT_EQ(std::string(reinterpret_cast<const char*>(compiled.binary.data()) + 1, 3), "ELF");
  compile({"old.cu", kernel + "static_assert(__cplusplus == OLD);", {}, {"-std=c++17", "-DOLD=201703L"}},
          some_architecture());
}

TEST_F(WithCompiler, SixteenThreadsCompileEachSourceOnce) {
  KernelCache cache({});
  std::vector<std::byte> binaries[16];
  in_threads(16, [&](int i) { binaries[i] = cache.binary(add_source(std::to_string(i % 4)), some_architecture()); });
  for (int i = 0; i < 16; ++i) EXPECT_TRUE(!binaries[i].empty() && binaries[i] == binaries[i % 4]);
  EXPECT_EQ(cache.statistics().compilations, 4U);
  cache.set_options({.max_memory_entries = 2});
  EXPECT_EQ(cache.statistics().memory_entries, 2U);
}

TEST_F(WithCompiler, ADamagedEntryIsCompiledAgainAndMended) {
  const TemporaryFolder folder;
  const auto compilations = [&] {
    KernelCache cache({folder.path()});
    cache.binary(add_source(), some_architecture());
    return cache.statistics().compilations;
  };
  EXPECT_EQ(compilations(), 1U);
  EXPECT_EQ(compilations(), 0U);
  flip_bit(fs::directory_iterator(folder.path())->path(), 200);
  EXPECT_EQ(compilations(), 1U);
  EXPECT_EQ(compilations(), 0U);
}

}  // namespace
}  // namespace faltung::test
