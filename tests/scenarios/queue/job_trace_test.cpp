#include "scenarios/import/jobs/job_trace.hpp"

#include <algorithm>

#include "scenarios/io/file_store.hpp"
#include "tests/reading.hpp"

namespace rackcast {
namespace {

using reading::near;

JobTrace trace_in(const std::string& path) {
  return read_job_trace(system_files()->read_text(path, mebibytes(1)), path);
}

TEST_CASE("job trace: sacct's steps are skipped, and its damaged jobs counted") {
  const JobTrace trace = trace_in("tests/fixtures/jobs/sacct.txt");
  REQUIRE(trace.jobs.size() == 3);
  CHECK(trace.gpu_hours() == near(4 * 25 + 2 * 0.5));
  CHECK(trace.jobs[0].limit == days(2));
  CHECK(trace.jobs[1].submit == hours(1));
  CHECK(trace.waits == std::vector<double>{600, 0, 1200});
  CHECK(trace.steps == 1);
  CHECK(trace.left_out() == 3);
  REQUIRE(trace.warnings.size() == 3);
  CHECK_MENTIONS(trace.warnings[1], "1 job with a missing or damaged duration: left out at row 7");
}

TEST_CASE("job trace: columns go by any common name, and in any unit") {
  for (const char* text :
       {"submit,gpus,duration,limit\n0,8,7200,14400\n1800,2,5400,5400\n",
        ("Jobs\n\nNum GPUs;Run time (h);Submit Time;Time limit (min)\n8;2;14.03.2024 09:00;240\n2;1,5;14.03.2024 "
         "09:30;90\n"),
        "gpu_num\tsubmit_time\telapsed\twalltime\n8\t1710406800\t2 h\t4:00:00\n2\t1710408600\t90 min\t1:30:00\n",
        "submit_ms,start,end,n_gpus,limit\n0,60,7260,8,4 h\n1800000,1800,7200,2,60\n",
        "; SWF\n1 0 0 7200 8 -1 -1 8 14400 -1 1 1 1 1 1 1 1 1\n2 1800 0 5400 -1 -1 -1 2 5400 -1 1 1 1 1 1 1 1 1\n",
        R"({"jobs": [{"time": {"submission": 1710406800, "elapsed": 7200, "limit": {"set": true, "number": 240}},
            "tres": {"allocated": [{"type": "gres", "name": "gpu", "count": 8}]}},
            {"time": {"submission": 1710408600, "elapsed": 5400, "limit": 90},
            "tres": {"requested": [{"type": "gres", "name": "gpu:a100", "count": 2}]}}]})"}) {
    INFO(std::string(text));
    const JobTrace trace = read_job_trace(text, "jobs");
    REQUIRE(trace.jobs.size() == 2);
    CHECK(trace.gpu_hours() == near(19));
    CHECK(trace.jobs[0].limit == hours(4));
    CHECK(trace.jobs[1].submit == minutes(30));
    CHECK(trace.jobs[1].limit == minutes(90));
  }
}

TEST_CASE("job trace: what cannot be read is counted, or refused with its cause") {
  const JobTrace trace = read_job_trace("submit,gpus,duration\n0,1,5\n,1,5\n0,x,5\n0,1,-5\n0,1,5,9\n0,0.5,5\n", "jobs");
  CHECK(trace.jobs.size() == 2);
  CHECK(trace.left_out() == 4);
  CHECK(trace.notes.size() == 5);
  CHECK_REFUSED(read_job_trace("submit,gpus\n0,1\n", "jobs"), "submit,gpus,duration");
  CHECK_REFUSED(read_job_trace("submit;gpus;duration\n0;1;1.500\n", "jobs"), "it could be 1.5 or 1500");
  CHECK_REFUSED(read_job_trace("submit,gpus,duration\n45352.375,1,5\n", "jobs"), "spreadsheet's date");
  CHECK_REFUSED(read_job_trace("submit,gpus,duration\n1710406800000,1,5\n", "jobs"), "_ms");
}

// The figures are those of samples/expected.json.
SAMPLE_CASE("job trace: other sites' histories give their jobs and hours") {
  struct Expected {
    const char* file;
    std::size_t jobs;
    double hours;
    int left_out;
  };
  for (const Expected& expected :
       {Expected{"philly-2017-10.csv", 5998, 39368.1, 0}, Expected{"acme-kalos-800.csv", 800, 156022.3, 0},
        Expected{"hpc2n.swf", 3145, 139904.2, 25}, Expected{"sacct-gpu.txt", 29, 0.8, 0},
        Expected{"sacct-pipes-in-names.txt", 4, 0, 0}, Expected{"sacct-23.11.json", 1, 2 * 102228976 / 3600.0, 0}}) {
    INFO(std::string(expected.file));
    const JobTrace trace = trace_in(reading::samples("job-traces") + expected.file);
    CHECK(trace.jobs.size() == expected.jobs);
    CHECK(std::abs(trace.gpu_hours() - expected.hours) <= 0.05);
    CHECK(trace.left_out() == expected.left_out);
  }
}

}  // namespace
}  // namespace rackcast
