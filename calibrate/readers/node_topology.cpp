#include "calibrate/readers/node_topology.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "calibrate/readers/log_text.hpp"
#include "scenarios/keys/text.hpp"
#include "sim/error.hpp"

namespace rackcast {
namespace {

constexpr int nvlinks_of_a_gpu = 18;  // the most that any GPU has
constexpr std::size_t matrix_column_limit = 512;

bool is_gpu_label(std::string_view word) {
  return word.starts_with("GPU") && scan::integer(word.substr(3)).has_value();
}

// 12 for "NV12"; zero for a path without NVLink.
int nvlink_count(std::string_view cell) { return cell.starts_with("NV") ? std::min(count_after(cell, "NV"), 1000) : 0; }

bool is_matrix_cell(std::string_view word) {
  return word == "X" || word == "PIX" || word == "PXB" || word == "PHB" || word == "NODE" || word == "SYS" ||
         word == "SOC" || word == "C2C" || nvlink_count(word) > 0;
}

struct TopologyMatrix {
  std::vector<std::string_view> columns;  // GPUs first
  std::size_t gpus = 0;
  std::map<std::string_view, std::vector<std::string_view>> rows;
  std::map<std::string_view, std::string_view> legend;

  std::string_view cell(std::size_t gpu, std::size_t column) const { return rows.at(columns[gpu])[column]; }
};

void read_matrix_header(const std::vector<std::string_view>& words, TopologyMatrix& matrix) {
  const auto first = std::ranges::find(words, "GPU0", without_glued_prefix);
  if (first == words.end() || first + 1 == words.end() || words.size() > matrix_column_limit) return;
  if (first[1] != "GPU1" && first[1] != "NIC0" && first[1] != "CPU" && !first[1].starts_with("mlx")) return;
  matrix.columns.assign(first, std::find(first, words.end(), "CPU"));
  matrix.columns[0] = "GPU0";
  matrix.gpus =
      static_cast<std::size_t>(std::ranges::find_if_not(matrix.columns, is_gpu_label) - matrix.columns.begin());
}

// Where several nodes print into one file, the first row of each name counts.
void read_matrix_line(const std::vector<std::string_view>& words, TopologyMatrix& matrix) {
  const auto cells = std::ranges::find_if(words, is_matrix_cell);
  const auto width = std::ssize(matrix.columns);
  if (cells != words.begin() && std::find_if_not(cells, words.end(), is_matrix_cell) - cells == width) {
    matrix.rows.try_emplace(without_glued_prefix(cells[-1]), cells, cells + width);
  } else if (words.size() >= 2 && words[words.size() - 2].ends_with(':')) {
    const std::string_view label = words[words.size() - 2];
    matrix.legend.emplace(without_glued_prefix(label.substr(0, label.size() - 1)), words.back());
  }
}

void classify_scale_up(const TopologyMatrix& matrix, NodeTopology& node) {
  std::set<std::string_view> kinds;
  std::set<int> peer_counts;
  bool cliques = true;  // whether the peers of a GPU are each other's too
  for (std::size_t a = 0; a < matrix.gpus; ++a) {
    int peers = 0;
    for (std::size_t b = 0; b < matrix.gpus; ++b) {
      if (a == b) continue;
      kinds.insert(matrix.cell(a, b));
      const int links = nvlink_count(matrix.cell(a, b));
      node.nvlinks = std::max(node.nvlinks, links);
      peers += links > 0 ? 1 : 0;
      if (links == 0 && nvlink_count(matrix.cell(0, a)) > 0 && nvlink_count(matrix.cell(0, b)) > 0) cliques = false;
    }
    peer_counts.insert(peers);
  }
  node.gpu_links.assign(kinds.begin(), kinds.end());
  const int peers = *peer_counts.begin();
  node.domain = cliques ? peers + 1 : node.gpus;
  if (node.gpus == 1) return;

  if (peers == 0) {
    node.scale_up = ScaleUpKind::pcie;
  } else if (!cliques) {
    node.scale_up = ScaleUpKind::cube_mesh;
  } else if (peers * node.nvlinks > nvlinks_of_a_gpu || node.nvlinks == nvlinks_of_a_gpu) {
    // A switch shows all of a GPU's links towards every peer, which direct cables could not.
    node.scale_up = node.gpus > 2 && peers == 1 ? ScaleUpKind::pairs : ScaleUpKind::nvswitch;
  } else {
    node.scale_up = peers == 1 ? ScaleUpKind::pairs : ScaleUpKind::mesh;
  }
  if (peer_counts.size() > 1)
    node.warnings.emplace_back("NVLink joins the GPUs unevenly; the GPU with the fewest links is taken for all");
}

}  // namespace

int NodeTopology::compute_nics() const { return std::min(gpus, nics_beside_gpus > 0 ? nics_beside_gpus : nics); }

std::optional<NodeTopology> read_node_topology(std::string_view text, const std::string& file) {
  if (!scan::contains(text, "GPU0")) return std::nullopt;
  const std::string clean = clean_log(text);
  TopologyMatrix matrix;
  for (std::string_view rest = clean; !rest.empty();) {
    const std::vector<std::string_view> words = scan::words(scan::take_until(rest, '\n'));
    matrix.columns.empty() ? read_matrix_header(words, matrix) : read_matrix_line(words, matrix);
  }
  if (matrix.columns.empty()) return std::nullopt;
  const auto missing = std::ranges::find_if(matrix.columns, [&](auto name) { return !matrix.rows.contains(name); });
  if (missing < matrix.columns.begin() + static_cast<std::ptrdiff_t>(matrix.gpus)) {
    throw InputError({file,
                      scan::excerpt(*missing),
                      {},
                      "its row of the matrix is missing or cut short",
                      "save the whole output: nvidia-smi topo -m > topo.txt"});
  }

  NodeTopology node{.gpus = static_cast<int>(matrix.gpus),
                    .nics = static_cast<int>(matrix.columns.size() - matrix.gpus)};
  classify_scale_up(matrix, node);
  for (std::size_t nic = matrix.gpus; nic < matrix.columns.size(); ++nic) {
    bool beside = false;
    for (std::size_t gpu = 0; gpu < matrix.gpus; ++gpu) {
      beside = beside || matrix.cell(gpu, nic) == "PIX" || matrix.cell(gpu, nic) == "PXB";
    }
    node.nics_beside_gpus += beside ? 1 : 0;
    if (const auto named = matrix.legend.find(matrix.columns[nic]); named != matrix.legend.end()) {
      node.nic_names.emplace_back(named->second);
    }
  }
  if (missing != matrix.columns.end()) {
    node.warnings.push_back(fmt::format(
        "the matrix is cut short: the row of {} is missing, but the GPUs' rows tell enough", scan::excerpt(*missing)));
  }
  if (node.gpus == 1 || node.nics > 3 * node.gpus + 4) {
    node.warnings.push_back(
        fmt::format("{} GPU{} visible beside {} NICs; inside a job or container, only the allocated "
                    "GPUs show, so run it with the whole node allocated",
                    node.gpus, node.gpus == 1 ? " is" : "s are", node.nics));
  }
  return node;
}

}  // namespace rackcast
