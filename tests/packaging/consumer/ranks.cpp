// Links only if tenon::distributed brings MPI with it.
#include <tenon/distributed/world.hpp>

int main() try { return tenon::world().sum(2) == 2 ? 0 : 1; } catch (...) {
  return 2;
}
