#include "models/serving/iteration.hpp"

#include <bit>
#include <cmath>
#include <numeric>

namespace rackcast {
namespace {

using Part = IterationTime::Part;

constexpr double routing_kernels = 6;  // top-k, sort, gather, activation, scatter and sum
// DeepSeek's one head is run for up to three tokens; beyond that few of its drafts are kept.
constexpr int most_usual_drafts = 3;
constexpr std::size_t remembered_batches = 64;

}  // namespace

Seconds IterationTime::total() const { return std::accumulate(parts.begin(), parts.end(), Seconds{}); }

void IterationTime::add(const IterationTime& other, double times) {
  for (std::size_t part = 0; part < parts.size(); ++part) parts[part] += other.parts[part] * times;
}

void IterationModel::Kernels::add(const Kernels& other, double times) {
  time.add(other.time, times);
  burst_saving += other.burst_saving * times;
}

IterationModel::IterationModel(const ServingJob& job, const Deployment& deployment, const Operators& operators,
                               const ServerParameters& server, const DecodingParameters& decoding, ReplicaLinks& links,
                               bool exact)
    : job_(job),
      deployment_(deployment),
      operators_(operators),
      server_(server),
      decoding_(decoding),
      links_(links),
      exact_(exact),
      state_time_(state_time()),
      kernel_count_(deployment.small_kernels + deployment.expert_layers * routing_kernels) {
  for (const WeightMatrix& matrix : deployment.matrices) kernel_count_ += matrix.layers;
  for (const WeightMatrix& matrix : deployment.expert_matrices) kernel_count_ += matrix.layers;
  const int stated = job.speculation ? job.speculation->draft_tokens : 0;
  const int most = job.speculation && stated == 0 ? most_usual_drafts : stated;
  for (int drafts = 0; drafts <= most; ++drafts) reach_seconds_.push_back(reach_seconds(drafts));
}

IterationWork IterationModel::mean_decoding(double batch) const {
  const RequestLengths& lengths = deployment_.lengths;
  const auto context = static_cast<int>(lengths.input + lengths.output / 2);
  IterationWork work{.decoding = batch};
  const std::vector<Reach>& reaches = deployment_.cache.reaches;
  for (std::size_t reach = 0; reach < reaches.size(); ++reach)
    work.cached[reach] = batch * reaches[reach].tokens(context);
  return work;
}

IterationWork IterationModel::mean_prompts(double prompts) const {
  const double length = deployment_.lengths.input;
  const double found = std::min(length - 1, length * job_.prefix_hit.value_or(0));
  IterationWork work{.prompts = 1, .prompt_tokens = length - found, .first_tokens = 1};
  const std::vector<Reach>& reaches = deployment_.cache.reaches;
  for (std::size_t reach = 0; reach < reaches.size(); ++reach) {
    work.prompt_pairs[reach] = reaches[reach].pairs(length) - reaches[reach].pairs(found);
  }
  return work.times(prompts);
}

// The first draft that is turned down ends the run, and the model's own token takes its place.
double IterationModel::tokens_gained(int drafts) const {
  const double acceptance = job_.speculation ? job_.speculation->acceptance.value_or(decoding_.mtp_acceptance) : 0;
  double gained = 1;
  for (int draft = 0; draft < drafts; ++draft) gained = 1 + acceptance * gained;
  return gained;
}

// Checking drafts is nearly free while the weights' reading binds, and costs in full once the arithmetic does.
int IterationModel::drafts_for(double batch) {
  if (!job_.speculation) return 0;
  if (job_.speculation->draft_tokens > 0) return job_.speculation->draft_tokens;
  const auto size = static_cast<std::size_t>(std::lround(2 * std::log2(std::max(1.0, batch))));
  if (best_drafts_.size() <= size) best_drafts_.resize(size + 1);
  if (best_drafts_[size] > 0) return best_drafts_[size];
  IterationWork work = mean_decoding(std::round(std::exp2(static_cast<double>(size) / 2)));
  Seconds least;
  for (work.drafts = 1; work.drafts <= most_usual_drafts; ++work.drafts) {
    const Seconds each = time(work).total() / tokens_gained(work.drafts);
    if (work.drafts > 1 && each >= least) continue;
    least = each;
    best_drafts_[size] = work.drafts;
  }
  return best_drafts_[size];
}

IterationModel::Kernels IterationModel::time_piece(Piece piece, double tokens) {
  if (piece == dense_parts) return time_layers(tokens);
  return piece == experts ? time_experts(tokens) : time_head(tokens);
}

void IterationModel::add_piece(Kernels& sum, Piece piece, double tokens) {
  if (tokens <= 0) return;
  const auto count = static_cast<std::uint64_t>(std::ceil(tokens - 1e-9));
  if (exact_) return sum.add(time_piece(piece, static_cast<double>(count)), 1);
  // The sizes are the numbers with four significant bits.
  const auto shift = static_cast<unsigned>(std::max<int>(0, static_cast<int>(std::bit_width(count)) - 4));
  const std::uint64_t lower = count >> shift;
  const double above = static_cast<double>(count - (lower << shift)) / static_cast<double>(1ULL << shift);
  auto& table = tables_[piece];
  const auto add_size = [&](std::uint64_t leading, double weight) {
    const std::size_t index = 8ULL * shift + leading;
    if (table.size() <= index) table.resize(index + 1);
    if (!table[index]) table[index] = time_piece(piece, static_cast<double>(leading << shift));
    sum.add(*table[index], weight);
  };
  add_size(lower, 1 - above);
  if (above > 0) add_size(lower + 1, above);
}

IterationModel::Pieces IterationModel::time_pieces(const std::array<double, piece_count>& tokens) {
  Pieces pieces{tokens};
  add_piece(pieces.sum, dense_parts, tokens[dense_parts]);
  add_piece(pieces.sum, experts, tokens[experts]);
  const Seconds before_head = pieces.sum.time.total();
  add_piece(pieces.sum, head, tokens[head]);
  pieces.head_time = pieces.sum.time.total() - before_head;
  return pieces;
}

// A batch wanders among a few sizes, so each is timed once.
const IterationModel::Pieces& IterationModel::decoding_pieces(const std::array<double, piece_count>& tokens) {
  const std::size_t place = static_cast<std::size_t>(tokens[dense_parts]) % remembered_batches;
  if (recent_.size() <= place) recent_.resize(place + 1);
  if (recent_[place].tokens != tokens) recent_[place] = time_pieces(tokens);
  return recent_[place];
}

// Each draft is a pass through one more layer and the head. The first also takes in the tokens that were checked.
Seconds IterationModel::drafting_time(const IterationWork& work, double lanes, Seconds cache_reads) {
  const auto layer_time = [&](double tokens) {
    Kernels layers;
    add_piece(layers, dense_parts, tokens / lanes);
    if (!deployment_.expert_matrices.empty()) add_piece(layers, experts, tokens * deployment_.attention_ranks / lanes);
    return (layers.time.total() + cache_reads) * deployment_.drafting_share;
  };
  Kernels choice;
  add_piece(choice, head, work.decoding / lanes);
  const Seconds later = work.drafts > 1 ? layer_time(work.decoding) * (work.drafts - 1) : Seconds{};
  return layer_time(work.tokens()) + later + (choice.time.total() + server_.draft_time) * work.drafts;
}

// Requests are dealt to the pipeline's micro-batches and to the attention ranks. A prompt's chunk is never split.
IterationModel::Pass IterationModel::time_pass(const IterationWork& work, double batches) {
  const double lanes = batches * deployment_.attention_ranks;
  const double decoding = std::ceil(work.decoding / lanes - 1e-9);
  double prompt_share = 0;  // of the busiest lane
  if (work.prompts > 0) {
    const double full_lane = std::max(1 / lanes, deployment_.software.max_batch_tokens / work.prompt_tokens);
    const double longest = std::max(full_lane, 1 / work.prompts);
    prompt_share = std::min({1.0, std::ceil(work.prompts / lanes - 1e-9) / work.prompts, longest});
  }
  const double prompt_tokens = work.prompt_tokens * prompt_share;

  std::array<double, piece_count> tokens{decoding * (1 + work.drafts) + prompt_tokens, 0, work.sampled() / lanes};
  if (!deployment_.expert_matrices.empty()) {
    tokens[experts] = work.checked() / batches + work.prompt_tokens / std::clamp(work.prompts, 1.0, batches);
  }
  Pieces pieces = work.prompts > 0 ? time_pieces(tokens) : decoding_pieces(tokens);
  Kernels& sum = pieces.sum;
  auto& parts = sum.time.parts;
  if (decoding > 0) {
    // The state is written after each draft, since any of them may be the last that is kept.
    const Seconds attending{reach_seconds_[work.drafts].dot(work.cached) / work.decoding};
    parts[Part::cache_reads] = (attending + state_time_ * (1 + work.drafts / 2.0)) * decoding;
    if (work.drafts > 0) parts[Part::drafting] = drafting_time(work, lanes, parts[Part::cache_reads]);
  }
  if (work.prompts > 0) {
    parts[Part::attention] =
        prompt_attention(prompt_tokens, work.prompt_pairs, prompt_share) + prompt_scans(prompt_tokens);
  }
  // A static batch is stepped by its caller, so the host and the GPU take turns.
  const double exposed = job_.load.kind == LoadKind::static_batch ? 1 : decoding_.exposed_host_share;
  const double requests = (work.decoding + work.first_tokens) / lanes;
  const Seconds scheduling = exposed * (server_.iteration_time + server_.request_time * requests);

  if (const Seconds products = parts[Part::matrix] + parts[Part::weight_reads]; sum.burst_saving.value > 0) {
    const Seconds streaming = parts[Part::cache_reads] + parts[Part::elementwise];
    const Seconds waiting =
        parts[Part::host] + scheduling + parts[Part::tensor_parallel] + parts[Part::expert_parallel];
    const double scale = operators_.in_mix({products, products - sum.burst_saving}, streaming, waiting) / products;
    parts[Part::matrix] *= scale;
    parts[Part::weight_reads] *= scale;
  }
  if (work.prompts > 0)
    parts[Part::host] += std::max(Seconds{}, server_.launch_time * kernel_count_ - sum.time.total());
  parts[Part::host] += scheduling;
  return {sum.time, pieces.head_time};
}

IterationTime IterationModel::time(const IterationWork& work) {
  const double stages = deployment_.plan.pipeline;
  const double batches = std::min(stages, work.decoding + work.prompts);
  const Pass longest = time_pass(work, batches);
  if (stages == 1) return longest.time;

  // A round ends when its longest micro-batch has passed every stage, and every micro-batch the slowest stage. So those
  // without a prompt wait behind those with one.
  const double light = work.prompts > 0 ? std::max(0.0, batches - work.prompts) : 0;
  IterationTime round;
  round.add(longest.time, (batches - light) / stages);
  const auto slowest_stage_of = [&](const Pass& pass) {
    return (pass.time.total() - pass.head_time) * deployment_.stage_share + pass.head_time;
  };
  Seconds slowest_stage = (batches - light) * slowest_stage_of(longest);
  if (light > 0) {
    const Pass decoding = time_pass({.decoding = work.decoding, .cached = work.cached, .drafts = work.drafts}, batches);
    round.add(decoding.time, light / stages);
    slowest_stage += light * slowest_stage_of(decoding);
  }
  round.parts[Part::pipeline_bubble] =
      std::max(Seconds{}, std::max(longest.time.total(), slowest_stage) - round.total());
  return round;
}

ReplicaLinks::Moved IterationModel::moved(double tokens, double sampled) const {
  const Transformer& model = job_.model;
  const double stages = deployment_.plan.pipeline;
  ReplicaLinks::Moved moved{};
  if (deployment_.attention_tensor > 1) {
    moved[ReplicaLinks::reduce] =
        value_bytes(model.hidden * deployment_.sublayers + deployment_.inner_sum_width * deployment_.inner_sums) *
        tokens / stages;
    moved[ReplicaLinks::gather] = {2 * sampled * model.vocab};
  }
  if (deployment_.attention_ranks > 1) {
    const Bytes there_and_back = dispatched_bytes() + value_bytes(deployment_.expert_width);
    links_.add_dispatch(moved,
                        there_and_back * (tokens / deployment_.attention_ranks * deployment_.expert_layers / stages));
  }
  if (stages > 1)
    moved[ReplicaLinks::stage_send] = token_bytes() * model.residual_streams * tokens / deployment_.plan.tensor;
  return moved;
}

}  // namespace rackcast
