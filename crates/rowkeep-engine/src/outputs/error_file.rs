//! The flat-file row error log: a header for each session, then a line for each error.

use rowkeep_core::error_log::{ErrorRow, ErrorSession};
use rowkeep_core::names::one_line;

const COLUMNS: [&str; 17] = [
    "Transformation",
    "Transformation Mapplet Name",
    "Transformation Group",
    "Partition Index",
    "Transformation Row ID",
    "Error Sequence",
    "Error Timestamp",
    "Error UTC Time",
    "Error Code",
    "Error Message",
    "Error Type",
    "Transformation Data",
    "Source Mapplet Name",
    "Source Name",
    "Source Row ID",
    "Source Row Type",
    "Source Data",
];
const TIME: &str = "%m/%d/%Y %H:%M:%S";
const NONE: &str = "N/A";

pub(super) fn write_header(session: &ErrorSession, run: u64, out: &mut String) {
    let rule = "*".repeat(70) + "\n";
    let facts = [
        ("Repository GID", session.run_id.clone()),
        ("Repository", session.repository.clone()),
        ("Folder", session.folder.clone()),
        ("Workflow", session.workflow.clone()),
        ("Session", session.name.clone()),
        ("Mapping", session.mapping.clone()),
        ("Workflow Run ID", run.to_string()),
        ("Worklet Run ID", "0".into()),
        ("Session Instance ID", session.instance.to_string()),
        ("Session Start Time", session.started.strftime(TIME).to_string()),
        ("Session Start Time (UTC)", session.started.as_second().to_string()),
    ];
    out.push_str(&rule);
    facts.iter().for_each(|(label, value)| out.extend([label, ": ", &one_line(value), "\n"]));
    out.extend([&rule, &COLUMNS.join("||"), "\n"]);
}

pub(super) fn write_lines(session: &ErrorSession, row: &ErrorRow, out: &mut String) {
    let stage = &session.stages[row.stage];
    let source = match (&stage.source, &row.source) {
        (Some((name, _)), Some(row)) => {
            [name.clone(), row.row.to_string(), (row.operation as u8).to_string(), row.data.clone()]
        }
        _ => [NONE, "-1", "-1", NONE].map(String::from),
    };
    for (sequence, error) in (1..).zip(&row.errors) {
        let time = error.at.strftime(TIME);
        let seconds = error.at.as_second();
        let place = format!("{NONE}||Input||1||{}||{sequence}||{time}||{seconds}||{}", row.row, error.code);
        let kind = (error.kind as u8).to_string();
        let fields =
            [&stage.name, &error.message, &kind, &row.data, NONE].into_iter().chain(source.iter().map(String::as_str));
        // Users' text must not be taken for the end of a line or of a field.
        let mut fields: Vec<String> = fields.map(|field| one_line(field).replace("||", "|\\|")).collect();
        fields.insert(1, place);
        out.extend([&fields.join("||"), "\n"]);
    }
}
