//! Reads workflows for the tests.

use rowkeep_job::{Document, Job};
use rowkeep_workflow::Graph;

pub fn job(workflows: &str) -> Job {
    let document = Document::parse("job", &format!("{{ version: 1, workflows: {workflows} }}"));
    assert_eq!(document.problems, [], "{workflows}");
    document.job.unwrap()
}

pub fn graph(job: &Job) -> Graph<'_> {
    let mut problems = Vec::new();
    let graph = Graph::new(job, "w0", &mut problems);
    assert_eq!(problems, []);
    graph
}
