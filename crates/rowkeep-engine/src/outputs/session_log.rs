//! A run's session log: how it went, each rejected row, and a load summary by stage. It is written whole from the
//! store each time that the run ends.

use std::io::{BufWriter, Write};

use rowkeep_core::names::one_line;
use rowkeep_core::{Result, Rows, StageRows};
use rowkeep_store::{RejectFilter, Run, Store};

pub(crate) fn write(store: &Store, run: &Run) -> Result<()> {
    let mut out =
        BufWriter::with_capacity(1 << 16, store.home().create_private(&store.home().session_log(run.number))?);
    writeln!(out, "{:.0} Run {} started: {}", run.started, run.number, one_line(&run.title))?;
    for warning in &run.details.warnings {
        writeln!(out, "WARNING {}", one_line(warning))?;
    }
    store.each_reject(run.number, &RejectFilter::default(), |stored| {
        let reject = run.details.redaction.reject(&stored.reject, &run.details.columns[stored.reject.stage]);
        let stage = &run.ledger.stages[reject.stage].name;
        let place = reject.origin.place(reject.row);
        write!(out, "REJECTED #{} at {}, {}:", stored.id, one_line(stage), one_line(&place))?;
        for fault in &reject.faults {
            write!(out, " [{}] {}", fault.cause, one_line(&fault.describe()))?;
        }
        let row = match &reject.values {
            Some(values) => {
                values.iter().map(|value| value.as_deref().unwrap_or("NULL")).collect::<Vec<_>>().join(" | ")
            }
            None => String::from_utf8_lossy(&reject.origin.record).into(),
        };
        Ok(writeln!(out, "\n    {}", one_line(&row))?)
    })?;

    writeln!(out, "\nLOAD SUMMARY")?;
    for StageRows { name, kind, received, out: passed, rejected, filtered, truncated, added, folded } in
        &run.ledger.stages
    {
        let counts =
            format!("in {received}, out {passed}, rejected {rejected}, filtered {filtered}, truncated {truncated}");
        let more = [("added", added), ("folded", folded)].into_iter().filter(|(_, count)| **count > 0);
        let more: String = more.map(|(word, count)| format!(", {word} {count}")).collect();
        writeln!(out, "  {} ({kind}): {counts}{more}", one_line(name))?;
    }
    let Rows { read, applied, rejected, filtered, rolled_back, .. } = run.ledger.rows;
    writeln!(
        out,
        "  read {read}, applied {applied}, rejected {rejected}, filtered {filtered}, rolled back {rolled_back}\n"
    )?;
    let error = run.error.as_ref().map(|error| format!(": {}", one_line(error))).unwrap_or_default();
    writeln!(out, "{:.0} Run {} {}{error}", run.ended.unwrap_or(run.started), run.number, run.status)?;
    Ok(out.flush()?)
}
