//! A workflow that dies at any point is resumed to the rows and values of an undisturbed run.

use rowkeep_testkit::Kind;

use crate::sandbox::{Sandbox, failpoints};

const WORKFLOW: &str = "\
variables: { Runs: { default: 0, persistent: true } }
tasks:
  came: { wait_for_file: in.done, delete: true, settle: 0s }
  count: { after: came, assign: { Runs: $$Runs + 1 } }
  s: { after: count, session: m, commit: { every: 2 } }
  last: { after: s, command: echo $s.TgtSuccessRows $s.TgtFailedRows > said }";

#[test]
fn a_killed_workflow_loads_and_counts_once() {
    for point in failpoints(1, 2) {
        let sandbox = Sandbox::new(Kind::Sqlite);
        sandbox.db.run("create table t (id integer)");
        sandbox.write("in.csv", "id\n1\nx\n3\n");
        sandbox.write("in.done", "");
        sandbox.workflow(WORKFLOW);
        let first = sandbox.sh(&format!("ROWKEEP_FAILPOINT=kill:{point} exec rowkeep run job.yaml --run-key k"));
        sandbox.rowkeep("run job.yaml --run-key k").expect(3);
        assert_eq!(sandbox.db.rows("select id from t order by id"), ["1", "3"], "{}", first.stderr);
        let state = sandbox.rowkeep("state job.yaml").stdout;
        let files = ["said", "in.done", "home/BadFiles/t.bad"].map(|name| sandbox.read(name));
        assert_eq!((state.as_str(), files.join("")), ("wf.Runs  1\n", "2 1\n0,D,x,O\n".into()), "{}", first.stderr);
        if first.status == Some(3) {
            return assert!(point > 15, "only {point} points were tried");
        }
    }
}
