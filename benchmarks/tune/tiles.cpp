// faltung-tiles: the data that the model of a tile's time is fitted to.
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <exception>
#include <iostream>
#include <map>
#include <random>
#include <set>
#include <sstream>

#include "kernels/gpu/choose/search.hpp"
#include "kernels/gpu/choose/tile.hpp"
#include "kernels/gpu/choose/time_model.hpp"
#include "kernels/gpu/launch/kernels.hpp"
#include "kernels/gpu/launch/order.hpp"

#include "common/lines.hpp"
#include "subject.hpp"

namespace faltung::tune {
namespace {

using namespace detail;
using namespace detail::gpu;

constexpr const char* usage =
    R"(usage: faltung-tiles time CASES COUNT   times the chosen tile of each case of a suite, and others near it
       faltung-tiles again CASES TIMES  times the tiles in a file of such times
       faltung-tiles terms CASES TIMES  prints the model's terms for each of its times; this needs no GPU
)";

/// A file of times starts with the device. Each further line has a case, its tile, the blocks that a multiprocessor
/// held, and pairs of a chunk and its microseconds.
template <class Device, class Visit>
void visit_device(Device& d, const Visit& visit) {
  visit(d.architecture, d.multiprocessors, d.warp_width, d.max_threads_per_multiprocessor,
        d.registers_per_multiprocessor, d.shared_bytes_per_block, d.shared_bytes_per_multiprocessor);
}

template <class Visit>
void visit_tile(Choice& c, bool& in_pieces, const Visit& visit) {
  visit(c.streams, c.threads_x, c.threads_y, c.columns, c.items, c.steps, c.stages, c.chunk, c.unrolled, c.along_x,
        c.layers, c.shares_x_pass, c.stacks_middle, in_pieces);
}

constexpr auto print = [](const auto&... fields) { ((std::cout << ' ' << fields), ...); };

struct Tile {
  const Subject* subject;
  Design design;
  std::string times;  ///< the rest of its line
};

std::optional<Design> outline_of(const Subject& subject, bool streams, bool in_pieces) {
  return outline_design(subject.problem, subject.hints, streams,
                        in_pieces ? TileSource::in_pieces : TileSource::from_table);
}

/// Random walks from the chosen tile. Those that end far slower by the model are of no interest.
void draw_tiles(const Subject& subject, std::size_t count, const DeviceProperties& device, std::vector<Tile>& tiles) {
  const auto chosen = design_kernel(subject.problem, subject.hints, device);
  const auto outline = chosen ? outline_of(subject, chosen->spec.streams, chosen->spec.in_pieces()) : std::nullopt;
  if (!chosen || !outline) return;
  const auto time_of = [&](const Design& design) {
    return TimeModel(design, device.multiprocessors, design.spec.blocking.blocks).best_chunk().time;
  };
  std::mt19937 random(tiles.size());
  std::set<std::string> drawn;
  for (int n = 0; n < 1000 && drawn.size() < count; ++n) {
    Choice choice = chosen->choice;
    for (auto steps = n == 0 ? 0 : 1 + random() % 6; steps > 0; --steps) {
      const std::vector<Choice> others = variations(outline->spec, choice);
      choice = others[random() % others.size()];
    }
    const auto design = with_tile(*outline, choice, device);
    if (!design || time_of(*design) > 1.2 * time_of(*chosen)) continue;
    if (drawn.insert(description_of(subject.problem, *design, "")).second) tiles.push_back({&subject, *design, ""});
  }
}

std::vector<Tile> read_tiles(const std::string& path, const std::map<std::string, Subject>& subjects,
                             DeviceProperties& device) {
  std::vector<Tile> tiles;
  for (const std::string& text : bench::read_lines(path)) {
    std::istringstream line(text);
    const auto scan = [&](auto&... fields) {
      if (!(line >> ... >> fields)) throw std::runtime_error(path + " has a line that is too short: " + text);
    };
    std::string name;
    scan(name);
    if (name == "device") {
      visit_device(device, scan);
      continue;
    }
    Choice choice;
    bool in_pieces = false;
    visit_tile(choice, in_pieces, scan);
    const auto subject = subjects.find(name);
    if (subject == subjects.end() || device.multiprocessors < 1)
      throw std::runtime_error(path + " has a line with no case or no device: " + text);
    const auto outline = outline_of(subject->second, choice.streams, in_pieces);
    const auto design = outline ? with_tile(*outline, choice, device) : std::nullopt;
    std::getline(line, name);
    if (design) tiles.push_back({&subject->second, *design, name});
  }
  return tiles;
}

/// A tile that spills is left out, since a plan would not keep it. One that streams is also timed with other chunks.
void time_tiles(const std::vector<Tile>& tiles) {
  const Bench bench(Device::gpu(0));
  const Device card = bench.stream.device();
  std::vector<Source> sources;
  sources.reserve(tiles.size());
  for (const Tile& tile : tiles) sources.push_back(source_of(tile.subject->problem, tile.design));
  compile_all(sources);
  std::cout << "device";
  visit_device(card.properties(), print);
  std::cout << '\n';
  for (auto [subject, design, unused] : tiles) {
    const RawKernel kernel = specialised_kernel(card, subject->problem, design);
    if (kernel.attributes().local_bytes > 0) continue;
    const int bytes = std::max(frame_of(design.spec).bytes, design.least_shared_bytes);
    kernel.set_max_shared_bytes(bytes);
    const int resident = kernel.blocks_per_multiprocessor(design.spec.threads(), bytes);
    bool in_pieces = design.spec.in_pieces();
    std::cout << subject->name;
    visit_tile(design.choice, in_pieces, print);
    print(resident);
    const int chosen = TimeModel(design, card.properties().multiprocessors, resident).best_chunk().length;
    std::set<Index> timed;
    for (const double factor : {1.0, 0.25, 0.5, 2.0, 4.0}) {
      const Index planes = planes_of(design);
      const Index chunk = ceil_div(planes, ceil_div<Index>(planes, std::max(std::lround(factor * chosen), 1L)));
      if (!timed.insert(chunk).second) continue;
      design.choice.chunk = design.shortest_chunk = static_cast<int>(chunk);
      print(chunk, std::round(1e7 * subject->seconds(bench, design)) / 10);
    }
    std::cout << std::endl;
  }
}

/// A line for each time: its case, its microseconds, the terms that each unit has, and all terms.
void print_terms(const std::vector<Tile>& tiles, const DeviceProperties& device) {
  for (const Tile& tile : tiles) {
    std::istringstream line(tile.times);
    int resident = 1;
    line >> resident;
    const TimeModel model(tile.design, device.multiprocessors, std::max(resident, 1));
    double time = 0;
    for (int chunk = 0; line >> chunk >> time && chunk > 0;) {
      print(tile.subject->name, time, sizeof(Work) / sizeof(double));
      std::cout << ',' << (sizeof(Terms) - sizeof(Work)) / sizeof(double) << ',';
      for (const double term : std::bit_cast<std::array<double, sizeof(Terms) / sizeof(double)>>(model.terms(chunk)))
        print(term);
      std::cout << '\n';
    }
  }
}

void run(const std::vector<std::string>& arguments) {
  if (arguments.size() != 3) throw std::invalid_argument(usage);
  const int command = bench::parse_choice(arguments[0], "the command", {"time", "again", "terms"});
  std::map<std::string, Subject> subjects;
  for (const bench::Case& c : bench::read_suite(arguments[1])) subjects.emplace(c.name, c);
  DeviceProperties device;
  std::vector<Tile> tiles = command > 0 ? read_tiles(arguments[2], subjects, device) : std::vector<Tile>();
  if (command == 2) return print_terms(tiles, device);
  for (const auto& [name, subject] : subjects) {
    if (command == 0)
      draw_tiles(subject, bench::parse_index(arguments[2], "COUNT", 1), Device::gpu(0).properties(), tiles);
  }
  time_tiles(tiles);
}

}  // namespace
}  // namespace faltung::tune

int main(int argc, char** argv) try {
  faltung::tune::run({argv + 1, argv + argc});
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
