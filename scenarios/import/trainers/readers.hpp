#pragma once

#include "scenarios/import/trainers/draft.hpp"
#include "scenarios/import/trainers/job_file.hpp"

// Each reader decides a job's keys from the settings that the draft reads from. The job's GPUs are decided by then,
// where any file states them.
namespace rackcast::trainers {

// Under the names of Megatron-LM's arguments, which one reader then serves.
Settings as_megatron_arguments(const Settings& settings, Dialect dialect);
// Whether a model's sizes are stated, and so no recipe or checkpoint stands behind the settings.
bool states_megatron_model(const Settings& arguments);

void read_megatron(Draft& job);
void read_megatron_model(Draft& job);
// The plan and the trainer's switches.
void read_megatron_plan(Draft& job);
void note_megatron_unmodelled(Draft& job);

// The layers of each chunk in a `pipeline_model_parallel_layout`; empty where it cannot be read.
std::vector<int> layout_chunk_layers(std::string_view layout);

Settings as_torchtitan_options(const Settings& settings);
void read_torchtitan(Draft& job);
void read_automodel(Draft& job);
void read_verl(Draft& job);
// Hugging Face's Trainer, and Axolotl and LLaMA-Factory above it.
void read_hugging_face(Draft& job, Dialect dialect);
void read_deepspeed(Draft& job);
void read_accelerate(Draft& job);
// The `fsdp_config` that Accelerate, Axolotl and the Trainer share.
void read_fsdp(Draft& job);

// Decides `job.replicas` from the GPUs and the plan's sizes, once those are decided.
void decide_replicas(Draft& job);
// A pipeline's schedule under PyTorch's names. `chunks` gives their count in all, or 0 for the schedule's usual.
void decide_torch_schedule(Draft& job, std::string_view names, const std::function<int()>& chunks);
// PyTorch's pipelines drain after each local batch.
void note_pipeline_rounds(Draft& job, std::string_view local_batch);

// Leaves open each setting whose value is none of those that its trainer offers.
Settings with_choices_checked(Settings settings);

// Lists what sounds as if it bore on speed, and no reader asked for: a fork's switch, or that of a later release.
void note_unread_settings(Draft& job, const Settings& written);

// Compares the model with the counts of parameters that a log prints. False where it trained another model.
bool check_parameter_counts(Draft& job);

}  // namespace rackcast::trainers
