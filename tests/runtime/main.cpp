#include "contract.hpp"

int main(int argc, char** argv) {
  if (int status = 0; faltung::test::play_role(argc, argv, status)) return status;
  const faltung::test::TemporaryFolder cache;
  setenv("FALTUNG_CACHE_DIR", cache.path().c_str(), 1);
  testing::InitGoogleTest(&argc, argv);
  return RUN_ALL_TESTS();
}
