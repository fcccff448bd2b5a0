"""The monitor over HTTP."""

import base64
import shutil
from datetime import UTC, datetime

from served import EXAMPLES, Served


class Routes(Served):
    def test_json_is_that_of_the_command_line(self):
        self.load_orders()
        self.serve()
        rejects = self.rowkeep("rejects", "1")
        for path, expected in {
            "/api/runs": self.rowkeep("runs"),
            "/api/runs?job=orders&status=succeeded": self.rowkeep("runs"),
            "/api/runs?status=failed": [],
            "/api/runs?before=1": [],
            "/api/runs/1": self.rowkeep("runs", "1"),
            "/api/runs/1/rejects?cause=&stage=&after=&limit=": rejects,
            "/api/runs/1/rejects?after=1&limit=2": rejects[1:3],
            "/api/runs/1/rejects?after=18446744073709551615": [],
            "/api/runs/1/rejects?cause=too-long,sql-error": [rejects[0], rejects[3]],
        }.items():
            self.assertEqual(self.json(path), expected, path)
        self.assertIn('rowkeep_last_run_rows{name="orders",kind="rejected"} 5\n', self.ask("/metrics")[1])

    def test_a_mappings_runs_include_its_sessions(self):
        self.write("in.csv", "id\n1\n")
        mapping = "{sources: {s: {file: in.csv}}, targets: {t: {from: s, file: out.csv}}}"
        self.write(
            "job.yaml", f"version: 1\nmappings: {{m: {mapping}}}\nworkflows: {{wf: {{tasks: {{s: {{session: m}}}}}}}}"
        )
        self.rowkeep("run", "job.yaml", "wf")
        self.serve()
        self.assertEqual([(run["run"], run["part_of"]) for run in self.json("/api/runs?job=m")], [(2, 1)])

    def test_bad_requests_are_refused(self):
        self.load_orders()
        self.serve()
        for status, paths in {
            400: ["/?status=odd", "/?before=x", "/api/runs?limit=5000", "/api/runs/1/rejects?cause=odd"],
            404: [
                "/api/runs/9",
                "/runs/99999999999999999999",
                "/runs/1/rejects?group=7:check:",
                "/runs/1/rejects.bad?file=3",
                "/runs/1/../../runs.db",
                "/runs/1/replay",
            ],
        }.items():
            self.assertEqual([self.ask(path)[0] for path in paths], [status] * len(paths))
        self.assertEqual(self.ask("/runs/1/upload", b"", {"Content-Length": str(21 << 20)})[0], 413)

    def test_other_sites_get_nothing(self):
        self.load_orders()
        self.serve()
        for headers in [{"Host": "a.example"}, {"Host": "localhost.example"}, {"Origin": "null"}]:
            self.assertEqual(self.ask("/api/runs", None, headers)[0], 403)
        self.assertEqual(self.ask("/runs/1/dismiss", "tick=1")[0], 403)
        self.assertEqual(
            self.post("/runs/1/rejects", "/runs/1/dismiss", {"tick": 1}, {"Origin": "http://a.example"})[0], 403
        )
        self.assertEqual(self.rowkeep("rejects", "1")[0]["state"], "open")

    def test_a_token_is_needed_once_it_is_set(self):
        token = "0123456789abcdef"
        self.assertIn("at least 16", self.rowkeep("serve", "--listen", "127.0.0.1:0", "--token", "short")["error"])
        self.assertIn("needs a token", self.rowkeep("serve", "--listen", "0.0.0.0:0")["error"])
        self.serve("--token", token)
        basic = "Basic " + base64.b64encode(f"me:{token}".encode()).decode()
        for given, status in {"": 401, f"Bearer {token[:-1]}": 401, f"Bearer {token}": 200, basic: 200}.items():
            self.assertEqual(self.ask("/", None, {"Authorization": given})[0], status)

    def test_rejects_are_searched_grouped_and_paged(self):
        self.load("id,note\n" + "".join(f"x{n},Row {n}.\n" for n in range(1, 31)) + "1,2,3\n")
        self.serve()
        for query, count in {
            "": 25,
            "after=25": 6,
            "search=row+7.": 1,
            "search=%25": 0,
            "group=0:field-count:": 1,
        }.items():
            self.assertEqual(self.ask(f"/runs/1/rejects?{query}")[1].count('<tbody id="reject-'), count, query)

    def test_a_reject_file_has_only_the_runs_own_lines(self):
        self.load("id,note\nx,first\n")
        self.load("id,note\ny,second\n")
        self.serve()
        self.assertEqual(self.ask("/runs/2/rejects.bad"), (200, "0,D,y,O,second,D\n"))
        self.write("home/BadFiles/t.bad", "something else entirely, and longer than before\n")
        self.assertEqual(self.ask("/runs/2/rejects.bad")[0], 410)

    def test_redacted_values_stay_hidden_and_whole(self):
        self.load("id,note\nx,hunter2\n", "id integer, note text", "--redact", "note")
        self.serve()
        self.assertNotIn("hunter2", self.ask("/runs/1")[1] + self.ask("/runs/1/rejects")[1])
        self.assertEqual(self.post("/runs/1/rejects", "/runs/1/correct", {"1:=id": "7"})[0], 303)
        self.assertEqual(self.query("select * from t"), [(7, "hunter2")])

    def test_nothing_that_was_typed_is_lost(self):
        self.load("id,amount,note\nx,y,old\nz,1,other\n", "id integer, amount integer, note text")
        self.serve()
        for verb, fields, status in [
            ("correct", {"1:=id": "7", "1:=note": "new"}, 303),
            ("dismiss", {"1:=amount": "5", "tick": 2}, 400),
            ("dismiss", {"tick": 2}, 303),
            ("correct", {"1:=amount": "5", "2:=id": "8"}, 409),
            ("correct", {"1:=amount": "5"}, 303),
        ]:
            self.assertEqual(self.post("/runs/1/rejects", f"/runs/1/{verb}", fields)[0], status, fields)
        self.assertEqual(self.query("select * from t"), [(7, 5, "new")])
        self.assertIn('rowkeep_last_run_rows{name="t",kind="rejected"} 2\n', self.ask("/metrics")[1])

    def test_a_failed_command_shows_no_password(self):
        self.workflow("{tasks: {t: {command: 'echo --password hunter2 scott/hunter2@db >&2; exit 1'}}}")
        self.rowkeep("run", "home/Jobs/job.yaml")
        self.serve()
        for page in ["/runs/1", "/api/runs", "/api/runs/1"]:
            self.assertIn("--password *** scott/***@db", self.ask(page)[1])
            self.assertNotIn("hunter2", self.ask(page)[1])
        self.workflow("{tasks: {t: {comand: 'login hunter2'}}}")
        status, page = self.start()
        self.assertEqual((status, "comand" in page, "hunter2" in page), (409, True, False))

    def start(self):
        return self.post("/jobs", "/jobs/start", {"file": self.folder / "home/Jobs/job.yaml", "workflow": "wf"})

    def test_a_workflows_last_run_is_not_a_namesakes(self):
        self.workflow("{tasks: {t: {command: 'true'}}}")
        self.load_orders()
        self.rowkeep("load", "orders.csv", "shop.db", "--table", "wf", "--create")
        shutil.copy(self.folder / "home/Jobs/job.yaml", self.folder)
        self.rowkeep("run", "job.yaml")
        self.serve()
        self.assertIn(">never<", self.ask("/jobs")[1])
        self.rowkeep("run", "home/Jobs/job.yaml")
        self.rowkeep("run", "job.yaml")
        self.assertIn(">run 4<", self.ask("/jobs")[1])

    def test_a_workflow_is_started_halted_and_resumed(self):
        self.workflow(
            "{tasks: {wait: {wait_for_file: go}, say: {after: wait, command: 'echo pg://u:hunter2@h PWD=hunter2'}}}"
        )
        self.serve()
        self.assertEqual(self.start()[0], 303)
        self.assertEqual(self.start()[0], 409)
        self.assertIn('http-equiv="refresh"', self.ask("/")[1])
        for verb, status in {"stop": "stopped", "abort": "aborted"}.items():
            self.post("/jobs", f"/runs/1/{verb}")
            self.wait_for(status)
            # The halted process holds its locks a moment longer than its status says.
            self.wait_until(lambda: self.post("/jobs", "/runs/1/resume")[0] == 303)
            self.wait_for("running")
        self.write("home/Jobs/go", "")
        self.wait_for("succeeded")
        for page in ["/runs/1", "/runs/1/log"]:
            self.assertIn("pg://u:***@h PWD=***", self.ask(page)[1])
            self.assertNotIn("hunter2", self.ask(page)[1])

    def test_a_workflow_shows_its_sessions_rejects_and_its_mail(self):
        shutil.copytree(EXAMPLES / "nightly", self.folder / "home/Jobs")
        self.rowkeep("run", "home/Jobs/job.yaml")
        self.serve()
        self.assertIn("orders need a look", self.ask("/runs/1")[1])
        self.assertEqual(self.json("/api/runs/1/rejects?after=2-1"), self.rowkeep("rejects", "1")[1:])

    def test_a_restart_repeats_no_scheduled_start(self):
        # One minute of the hour, which has just begun or passed, so that no second time comes during the test.
        schedule = f"schedule: {{cron: '{datetime.now(UTC).minute} * * * *'}}, tasks: {{t: {{command: 'true'}}}}"
        self.workflow(f"{{{schedule}}}")
        first = self.serve()
        self.wait_for("succeeded")
        first.kill()
        self.write("home/Jobs/later.yaml", f"version: 1\nworkflows:\n  later: {{{schedule}}}\n")
        self.serve()
        self.wait_until(lambda: self.json("/api/runs?job=later&status=succeeded"))
        self.assertEqual([run["job"] for run in self.json("/api/runs")], ["later", "wf"])
