// rackcast._core, which only the package beside it calls. Text leaves as bytes, since it may quote a file that is not
// UTF-8.
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include "library/commands/scenario_input.hpp"
#include "library/commands/starter.hpp"
#include "library/python/binding/given_files.hpp"
#include "library/python/binding/kept_reply.hpp"
#include "library/python/binding/task.hpp"
#include "scenarios/io/files.hpp"
#include "sim/error.hpp"

namespace py = pybind11;

namespace rackcast::python {
namespace {

using command::Context;
using Words = std::vector<std::string>;

void translate_error(std::exception_ptr thrown) {  // NOLINT(performance-unnecessary-value-param): pybind11's type
  const auto text = [](const std::string& words) { return py::bytes(words).attr("decode")("utf-8", "replace"); };
  try {
    if (thrown) std::rethrow_exception(thrown);
  } catch (const InputError& error) {
    const Fault& fault = error.fault();
    const py::object type = py::module_::import("rackcast._errors").attr("ScenarioError");
    const py::object made =
        type(text(fault.key), text(fault.value), text(fault.problem), text(fault.remedy), text(fault.file));
    PyErr_SetObject(type.ptr(), made.ptr());
  } catch (const std::logic_error& error) {
    const py::object message = text(std::string("this is a bug in Rackcast, not in your input: ") + error.what());
    PyErr_SetObject(PyExc_RuntimeError, message.ptr());
  }
}

// Not gil_scoped_release: Python ends a daemon thread by unwinding from where it takes the GIL, which no destructor
// may.
bool wait_without_gil(Task& task, double seconds) {
  PyThreadState* const state = PyEval_SaveThread();
  const bool ended = task.wait(std::chrono::duration<double>(seconds));
  PyEval_RestoreThread(state);
  return ended;
}

void bind_task(py::module_& core) {
  py::class_<Task>(core, "Task")
      .def("wait", wait_without_gil)
      .def("cancel", &Task::cancel)
      .def("take_steps", &Task::take_steps)
      .def("take_notices",
           [](Task& task) {
             const Words notices = task.take_notices();
             return std::vector<py::bytes>(notices.begin(), notices.end());
           })
      .def("take_text", [](Task& task) { return py::bytes(task.take_text()); });
}

void bind_context(py::module_& core) {
  py::class_<Context>(core, "Context")
      .def(py::init([](const std::map<std::string, std::string>& given, Words sets, std::string profile,
                       std::optional<std::uint64_t> seed, std::string variant, int threads, bool every_rank,
                       const std::string& network) {
        return Context{.load = {std::move(sets), seed, std::move(profile), given_files(given)},
                       .variant = std::move(variant),
                       .every_rank = every_rank,
                       .control = {threads},
                       .network = command::network_named(network)};
      }))
      .def("read", [](const Context& context, const std::string& path) {
        return py::bytes(context.files().read_bytes(path, largest_scenario_file));
      });
}

void bind_question(py::module_& core) {
  using Inputs = std::vector<std::pair<std::string, std::optional<std::string>>>;
  py::class_<Question>(core, "Question")
      .def(py::init([](std::string name, const Inputs& inputs) {
        Question question{std::move(name)};
        for (const auto& [path, text] : inputs) question.inputs.push_back({path, text});
        return question;
      }))
      .def_readwrite("top", &Question::top)
      .def_readwrite("shard", &Question::shard)
      .def_readwrite("progress_file", &Question::progress_file)
      .def_readwrite("output", &Question::output)
      .def_readwrite("cross_validate", &Question::cross_validate)
      .def("choose_evidence", [](Question& question, Words paths, std::string scenario, Words families,
                                 Words without_families, bool from_priors, command::StarterChoices described) {
        question.evidence = {std::move(paths), std::move(scenario), std::move(families), std::move(without_families),
                             from_priors,      std::move(described)};
      });
}

void bind_reply(py::module_& core) {
  using Kept = std::shared_ptr<KeptReply>;
  py::class_<KeptReply, Kept>(core, "Reply")
      .def(py::init<>())
      .def("merged_command", &KeptReply::merged_command)
      .def("fill",
           [](const Kept& reply, const Question& question, const Context& context) {
             return std::make_unique<Task>(
                 context, [reply, question](const Context& watched) { return reply->fill(question, watched); });
           })
      .def("render", [](const Kept& reply, const std::string& form, const Context& context) {
        return std::make_unique<Task>(context,
                                      [reply, form](const Context& watched) { return reply->render(form, watched); });
      });
}

void bind_starter(py::module_& core) {
  using command::StarterChoices;
  py::class_<StarterChoices>(core, "Starter")
      .def(py::init<>())
      .def_readwrite("model", &StarterChoices::model)
      .def_readwrite("gpu", &StarterChoices::gpu)
      .def_readwrite("gpus", &StarterChoices::gpus)
      .def_readwrite("gpus_per_node", &StarterChoices::gpus_per_node)
      .def_readwrite("technology", &StarterChoices::technology)
      .def_readwrite("sequence_length", &StarterChoices::sequence_length)
      .def_readwrite("global_batch", &StarterChoices::global_batch)
      .def_readwrite("tokens", &StarterChoices::tokens)
      .def_readwrite("files", &StarterChoices::from)
      .def_readwrite("nodes", &StarterChoices::nodes)
      .def_readwrite("search", &StarterChoices::search)
      .def_readwrite("output", &StarterChoices::output)
      .def("write", [](const StarterChoices& choices, const Context& context) {
        return std::make_unique<Task>(context,
                                      [choices](const Context& watched) { return command::init(choices, watched); });
      });
}

void bind_all(py::module_& core) {
  py::register_local_exception_translator(translate_error);
  core.attr("version") = RACKCAST_VERSION;
  bind_task(core);
  bind_context(core);
  bind_starter(core);
  bind_question(core);
  bind_reply(core);
  core.def("example", [](const std::string& name) { return py::bytes(std::string(command::find_example(name).text)); });
  core.def("without_comments", [](const std::string& text) {
    return py::bytes(command::json_of(command::Example{"scenario.json", text}));
  });
  core.def("write_atomically",
           [](const std::string& path, const std::string& content) { write_atomically(path, content); });
}

}  // namespace
}  // namespace rackcast::python

PYBIND11_MODULE(_core, core) { rackcast::python::bind_all(core); }  // NOLINT
