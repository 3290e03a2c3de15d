"""The worked notebook in a real kernel, and the manual's Python."""

import contextlib
import io
import os
import re
import unittest

import nbformat
from nbclient import NotebookClient
from program import ROOT, ProgramTest, training

LONG_CALL = """
import _thread, threading
threading.Timer(1.2, _thread.interrupt_main).start()
try:
    rackcast.sweep({})
except KeyboardInterrupt:
    print("stopped")
"""


class Recording(NotebookClient):
    updates = ()

    def process_message(self, msg, cell, cell_index):
        if msg["msg_type"] == "update_display_data":
            self.updates += (msg["content"]["data"]["text/html"],)
        return super().process_message(msg, cell, cell_index)


class Notebook(ProgramTest):
    def test_it_runs_and_shows_reports_tables_and_progress(self):
        notebook = nbformat.read(ROOT / "docs/choosing-a-cluster.ipynb", as_version=4)
        nbformat.validate(notebook)
        endless = training(sweep={"seed": list(range(300)), "workload.tokens": [1e11 + n for n in range(300)]})
        # The optimiser's answer against the comparison's own: at that price, the two cost the same for the work.
        checks = """
assert abs(at_break_even.results["RoCE"].against_first.cost - 1) < 1e-3
assert best.cost.capital_usd <= BUDGET_USD and best.run_time_s <= min(days for days in tried.values()) * 86400 + 1
"""
        notebook.cells += [nbformat.v4.new_code_cell(code) for code in (checks, LONG_CALL.format(endless))]
        os.environ.update(IPYTHONDIR=str(self.folder), JUPYTER_RUNTIME_DIR=str(self.folder))
        client = Recording(notebook, timeout=300, resources={"metadata": {"path": self.folder}})
        client.execute()
        outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
        shown = "".join(output.get("data", {}).get("text/html", "") for output in outputs)
        self.assertRegex(shown, r"(?s)<iframe .*Side by side")
        self.assertIn('class="dataframe"', shown)
        self.assertIn("Side by side", self.read("report.html"))
        self.assertEqual(outputs[-1].text, "stopped\n")
        self.assertRegex(client.updates[-2], r'<progress value="\d+" max="90000">')
        self.assertEqual(client.updates[-1], "")

    def test_the_manuals_blocks_run(self):
        blocks = re.findall(r"(?ms)^```python\n(.*?)^```", (ROOT / "docs/python.md").read_text())
        os.chdir(self.folder)
        self.addCleanup(os.chdir, ROOT)
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            exec("\n".join(blocks), {})
        promised = re.findall(r"(?m)^ *print\(.*\) +# (.*)", "\n".join(blocks))
        self.assertTrue(promised)
        self.assertEqual(printed.getvalue().splitlines(), promised)


if __name__ == "__main__":
    unittest.main()
