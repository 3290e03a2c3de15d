// Launch scripts are followed as bash would, and what only running would tell is asked for.

#include <fmt/format.h>

#include "scenarios/import/shell/script.hpp"
#include "tests/calibrate/jobs/job_helpers.hpp"

namespace rackcast::job_tests {
namespace {

// The last command's words, with | between them.
std::string last_command(const std::string& script) {
  const shell::Script found = shell::read_script(script, "s.sh");
  std::vector<std::string> words;
  for (const shell::Word& word : found.commands.at(found.commands.size() - 1).words) {
    words.push_back(word.text + (word.doubt.empty() ? "" : "?"));
  }
  return fmt::format("{}", fmt::join(words, "|"));
}

const std::string small_model =
    " --num-layers 8 --hidden-size 512 --num-attention-heads 8 --vocab-size 1000 --seq-length 128 --micro-batch-size "
    "1 ";

Json launched(const std::string& before, const std::string& flags,
              const std::string& launcher = "torchrun --nproc_per_node 8") {
  return job_json("#!/bin/bash\n" + before + "\n" + launcher + " pretrain_gpt.py" + small_model + flags + "\n");
}

}  // namespace

TEST_CASE("a script's words expand as in bash") {
  for (const auto& [script, words] : std::initializer_list<std::pair<const char*, const char*>>{
           {R"(A='x y'; go $A "$A" '$A' a\ b)", "go|x|y|x y|$A|a b"},
           {"A=; go ${A:-1} ${A-2} ${B:=3} $B ${B:+4} ${C:+5}", "go|1|3|3|4"},
           {"A=(a 'b c' # it's a comment\n d); A+=(e); go \"${A[@]}\" ${#A[@]} ${A[1]}", "go|a|b c|d|e|4|b|c"},
           {"N=3; go $((N * (2 + $N) / 2)) $((2 ** 10)) $[N - 4] $((N > 2 ? 7 : 8))", "go|7|1024|-1|7"},
           {"N=2; ((M = N * 4)); let K=M+1; go $M $K", "go|8|9"},
           {"go a \\\n b \\  \n c > log 2>&1 &", "go|a|b|c"},
           {"f() { local n=$1; go $n \"$@\"; }\nf 1 2", "go|1|1|2"},
           {"A=b; if [ $A = a ]; then X=1; elif [[ $A == b* && -n $A ]]; then X=2; else X=3; fi; go $X", "go|2"},
           {"A=7B; case $A in 1B|3B) X=1;; *B) X=2;; esac; go $X", "go|2"},
           {"if [ -z \"$X\" ]; then X=4; fi; [ -z $Y ] && Y=5; go $X $Y", "go|4|5"},
           {"C='go --a 1'; eval $C", "go|--a|1"},
           {R"(A=1; srun -l bash -c "cd x; go $A \$A")", "srun|-l|go|1|1"},
           {"A=1; A=2 true; A=3 go $A", "go|1"},
           {"A=\"$A --a\"; B=$B; go $A $B `# why` --c", "go|--a|<unread>|--c"},
           {"f() { shift; go $1 $#; }; f a b c", "go|b|2"},
           {"declare -A L=([7b]=32 [13b]=40); S=13b; go ${L[$S]} ${L[70b]:-none}", "go|40|none"},
           {R"(X=1; f() { for a in "$@"; do X=$a; done; go $X ${1:-2}; }; f "$@")", "go|1|2"},
           {"X=1; f() { while [ $# -gt 0 ]; do X=2; shift; done; go $X; }; f --x", "go|2?|1?"},
           {"cat <<E > f\nit's $(\nE", ""},
           {"X=1; [ -f a ] || { X=2; exit 1; }; go $X", "go|1"},
           {"X=1; if [ -f a ]; then X=2; fi; go $X", "go|2?|1?"},
           {"A='--a 1'; if [ $1 = x ]; then A=\"$A --b\"; fi; go $A", "go|--a|1|--b?"},
           {"go $(nproc) a`pwd` $1 $U ${A/x/y} $((1 / 0))",
            "go|<unread>|a<unread>|<unread>|<unread>|<unread>|<unread>"},
       }) {
    if (*words == 0) {
      CHECK_REFUSED(last_command(script), "s.sh:2");
    } else {
      CHECK(last_command(script) == std::string(words));
    }
  }
}

TEST_CASE("a script that is broken, or that would never end, is refused at once") {
  CHECK_REFUSED(last_command("a=1\ngo 'x"), "s.sh:2");
  CHECK_REFUSED(last_command("if true; then go"), "lacks its `fi`");
  CHECK_REFUSED(last_command("f() { f; }; f"), "levels deep");
  CHECK_REFUSED(last_command(std::string(500, '(')), "levels deep");
  std::string doubling = "A=12345678\n";
  for (int times = 0; times < 40; ++times) doubling += "A=$A$A\n";
  CHECK_REFUSED(last_command(doubling), "8 million letters");
  CHECK_REFUSED(
      trainers::read_job_file("#!/bin/bash\ntorchrun a.py\n" + std::string(1'100'000, '#'), "job", *no_files()),
      "over 1 MiB");
}

TEST_CASE("an sbatch script gives its job") {
  const Json found = inspection_json(job_fixture("megatron.sbatch"));
  // 4 nodes x 8 GPUs x 4 = 128 sequences; 32 layers / 2 stages / 4 = 4 chunks a stage, 8 in all, each recomputing 1.
  check_workload(found, R"("gpus": 32, "global_batch": 128, "precision": "fp8", "tokens": 1048576000,
      "model": {"name": "llama-3.1-8b", "layers": 32, "kv_heads": 8}, "software": {"fp8_weights": true},
      "plan": {"tensor": 2, "pipeline": 2, "virtual_stages": 4, "data": 8, "zero": 1, "sequence_parallel": true,
               "recompute": "full", "recompute_layers": 8})");
  check_keys(found,
             Json::parse(R"({"kind": "job_file", "trainer": "megatron", "nodes": 4, "gpu": "h100", "warnings": []})"));
}

TEST_CASE("what only running a script would tell is a question, and no value") {
  for (const auto& [before, reason] : {std::pair{"TP=$(cat tp)", "$(cat tp) is the output of a command"},
                                       {"TP=$2", "$2 comes from the script's arguments"},
                                       {"", "$TP is not set"},
                                       {"TP=2; if [ -f big ]; then TP=4; fi", "the branch at job:2"},
                                       {"TP=two", "is not a number"},
                                       {"TP=0", "not a count above 0"}}) {
    const Json found = launched(before, "--tensor-model-parallel-size $TP");
    CHECK_MENTIONS(question_on(found, "workload.plan.tensor"), reason);
    check_workload(found, R"("global_batch": null, "plan": {"tensor": null, "data": null, "pipeline": 1})");
  }
  const Json slips = launched("", "--recompute-granularity selectiv --sequence-parallel=flase");
  CHECK_MENTIONS(question_on(slips, "workload.plan.recompute"), "is none of full, selective");
  CHECK_MENTIONS(question_on(slips, "workload.plan.sequence_parallel"), "neither true nor false");
  const Json maybe = launched("[ \"$FP8\" = 1 ] && MORE='--fp8-format hybrid'", "--bf16 $MORE $EXTRA");
  CHECK_MENTIONS(question_on(maybe, "workload.precision"), "branch");
  CHECK_MENTIONS(question_on(maybe, "workload"), "$EXTRA is not set");
  const Json twice = launched("torchrun --nproc_per_node 8 pretrain_gpt.py" + small_model + "--fp16", "--bf16");
  CHECK_MENTIONS(question_on(twice, "workload.precision"), "several commands");
  CHECK_MENTIONS(question_on(launched("", "\n --bf16"), "workload"), "lacks its \\");
}

TEST_CASE("each launcher gives the job's GPUs") {
  const auto gpus = [](const std::string& batch, const std::string& launcher) {
    return launched(batch, "", launcher).at("gpus");
  };
  CHECK(gpus("", "torchrun --nnodes=3 --nproc-per-node=4") == 12);
  CHECK(gpus("", "python -m torch.distributed.launch --nproc_per_node 2") == 2);
  CHECK(gpus("", "deepspeed --num_nodes 2 --num_gpus 8") == 16);
  CHECK(gpus("", "accelerate launch --num_processes 24 --num_machines 3") == 24);
  CHECK(gpus("", "deepspeed --include a:0,1,2@b:4,5,6") == 6);
  CHECK(gpus("#SBATCH -N 5", "srun -m block torchrun --nnodes 3 --nproc_per_node 2") == 6);
  CHECK(gpus("", "mpirun -np 6 python") == 6);
  CHECK(gpus("#SBATCH -N 5\n#SBATCH --ntasks-per-node 4", "srun python -u") == 20);
  CHECK(gpus("#SBATCH -N5 --gpus-per-node=8", "srun -N 2 torchrun --nproc_per_node gpu") == 16);
  CHECK(gpus("", "deepspeed --hostfile hosts --num_gpus 8").is_null());
  CHECK_MENTIONS(question_on(launched("", "", "torchrun --nnodes $N --nproc_per_node 8"), "cluster.gpus"), "$N");
}

TEST_CASE("a script's own files are read: those that it sources, writes and names") {
  const std::string script =
      "#!/bin/bash\nsource $(dirname $0)/sizes.sh\ncat <<E > ds.$SLURM_JOB_ID.json\n"
      "{\"train_batch_size\": $BATCH, \"gradient_clipping\": $CLIP, \"zero_optimization\": {\"stage\": 2}}\nE\n"
      "deepspeed --num_gpus 4 pretrain_gpt.py" +
      small_model + "--fp16 --deepspeed --deepspeed_config ds.$SLURM_JOB_ID.json\n";
  check_workload(job_json(script, {{"sizes.sh", "BATCH=48\n"}}),
                 R"("global_batch": 48, "software": {"base": "megatron-deepspeed"}, "plan": {"zero": 2, "data": 4})");

  const std::string titan = "NGPU=8 CONFIG_FILE=./a.toml ./run_train.sh --training.seq_len=1024 --compile.no-enable\n";
  const std::string toml =
      "[model]\nname = 'qwen3'\nflavor = '0.6B'\n[training]\nseq_len = 4096\n[compile]\nenable = true\n";
  // By default, 8 sequences on each GPU.
  check_workload(
      job_json(titan, {{"./a.toml", toml}, {"a.toml", toml}}),
      R"("model": "qwen3-0.6b", "sequence_length": 1024, "global_batch": 64, "software": {"compiled": false})");
  CHECK_MENTIONS(question_on(job_json(titan), "workload.plan"), "a.toml was not found");
}

TEST_CASE("a script that starts another hands on its arguments and only what it exports") {
  const std::string outer = "#!/bin/bash\n#SBATCH -N 4\nexport TP=2\nPP=4\nCP=2 srun bash tools/inner.sh 64\n";
  const std::string inner = "#!/bin/bash\ntorchrun --nnodes ${SLURM_NNODES:-1} --nproc_per_node 8 pretrain_gpt.py" +
                            small_model +
                            "--tensor-model-parallel-size ${TP:-1} --pipeline-model-parallel-size ${PP:-1} "
                            "--context-parallel-size ${CP:-1} --global-batch-size $1\n";
  const auto files = memory_files({{"tools/inner.sh", inner}});
  const std::vector<Inspection> both{inspect_text(outer, "job", *files), inspect_text(inner, "tools/inner.sh")};
  for (const std::size_t count : {1, 2}) {
    check_keys(stated_workload(job_statements({both.data(), count}, 0)),
               Json::parse(R"({"gpus": 32, "global_batch": 64, "plan": {"tensor": 2, "pipeline": 1, "context": 2}})"));
  }
  CHECK_REFUSED(job_json(outer), "leaves the work to inner.sh, which was not found");
  CHECK_MENTIONS(launched("source sizes.sh", "").at("warnings").dump(), "it sources sizes.sh, which was not found");
}

TEST_CASE("what a script states and no prediction honours is said") {
  const auto warnings = [](const std::string& flags) {
    return launched("", "--hidden-dropout 0 " + flags).at("warnings").dump();
  };
  CHECK(warnings("--bf16 --overlap-grad-reduce --overlap-param-gather --ckpt-fully-parallel-save --lr 1") == "[]");
  CHECK_MENTIONS(warnings("--kv-offload --ulysses-parallel-size 2"), "--kv-offload true; --ulysses-parallel-size 2");
  CHECK_MENTIONS(warnings("--spec my.layers own"), "--spec my.layers own");
  CHECK_MENTIONS(warnings("--tensor-model-parallel-size 8 --pipeline-model-parallel-size 2"),
                 "16 GPUs for each replica do not divide the job's 8");
  CHECK_MENTIONS(job_json("torchrun pretrain_bert.py" + small_model).at("warnings").dump(), "pretrain_bert.py");
  CHECK_MENTIONS(job_json("torchrun --nproc_per_node 2 mine.py --width 3").at("warnings").dump(),
                 "only the launcher's are read");
  CHECK_REFUSED(job_json("import nemo_run\n\nglobal_batch_size=8\n"), "it is a Python program");
}

TEST_CASE("a hybrid's layers follow from its ratios, and a file of merges means GPT-2's tokenizer") {
  // Of 8 layers, 2 attend and 3 are feed-forwards.
  const Json hybrid = launched("", "--hybrid-attention-ratio 0.25 --hybrid-mlp-ratio 0.375").at("workload").at("model");
  const Json spelled = launched("", "--hybrid-override-pattern 'M-*M-*M-'").at("workload").at("model");
  CHECK(hybrid == spelled);
  CHECK(hybrid.contains("mamba"));
  check_workload(job_json("--num-layers 2 --hidden-size 96 --num-attention-heads 4 --merge-file $MERGES\n"),
                 R"("model": {"vocab": 50257})");
}

TEST_CASE("a list of flags is a job file, and another program's script is none") {
  check_workload(job_json("--num-layers 2\n--hidden-size=96\n--num-attention-heads 4\n--swiglu\n--vocab-size 10\n"),
                 R"("precision": "fp32", "model": {"layers": 2, "ffn_hidden": 256}, "plan": {"zero": 0})");
  CHECK_REFUSED(job_json("#!/bin/bash\n#SBATCH -N 2\nsrun all_reduce_perf --batch_size 8\n"), "not a kind of file");
  CHECK_REFUSED(job_json("services:\n  web:\n    batch_size: 3\n"), "not a kind of file");
}

}  // namespace rackcast::job_tests
