//! Finds the row at which rejects fail the run. It goes by input order alone, so that batch sizes and threads
//! can't change the outcome.

use rowkeep_core::fit::Policy;
use rowkeep_core::names::{count, grouped};
use rowkeep_core::{Reject, Result, bail};
use rowkeep_plan::{Destination, Limit, Plan};

use crate::parcel::Parcel;
use crate::tally::Tally;

pub(crate) struct Breach {
    pub row: u64,
    pub message: String,
}

/// The first breach in a sorted parcel, given the counts before it.
pub(crate) fn first_breach(plan: &Plan, before: &Tally, parcel: &Parcel) -> Option<Breach> {
    let errors: Vec<&Reject> = parcel.rejects.iter().map(|it| &it.reject).filter(|it| it.cause().is_error()).collect();
    let stop = errors.iter().find(|reject| plan.stages[reject.stage].policy == Policy::Stop).map(|reject| Breach {
        row: reject.row,
        message: format!(
            "the stop policy ended the run at {}: {}",
            reject.origin.place(reject.row),
            plan.redaction.reject(reject, &plan.stages[reject.stage].column_names()).faults[0].describe()
        ),
    });
    let passed = plan.limits.iter().filter_map(|limit| match *limit {
        Limit::Count(most) => errors.get(most.saturating_sub(before.errors() + 1) as usize).map(|reject| Breach {
            row: reject.row,
            message: format!("--abort-after {most} was reached at {}", reject.origin.place(reject.row)),
        }),
        // Rejects that were found late count as of the last row.
        Limit::Share { percent, from } if parcel.rows.is_empty() => {
            let row = *parcel.rows.end();
            let message = excess(percent, before.errors() + errors.len() as u64, row).filter(|_| row >= from)?;
            Some(Breach { row, message })
        }
        Limit::Share { percent, from } => {
            // The share rises only at a reject, so those rows and the first that is checked are enough.
            let first_checked = from.max(*parcel.rows.start());
            let later = errors.iter().map(|reject| reject.row).filter(|row| *row > first_checked);
            let mut rows = [first_checked].into_iter().filter(|row| parcel.rows.contains(row)).chain(later);
            rows.find_map(|row| {
                let rejected = before.errors() + errors.partition_point(|reject| reject.row <= row) as u64;
                Some(Breach { row, message: excess(percent, rejected, row)? })
            })
        }
    });
    stop.into_iter().chain(passed).min_by_key(|breach| breach.row)
}

/// Checks what can be checked only at the end of the input.
pub(crate) fn check_end(plan: &Plan, tally: &Tally) -> Result<()> {
    for limit in &plan.limits {
        if let Limit::Share { percent, .. } = limit
            && let Some(message) = excess(*percent, tally.errors(), tally.ledger.rows.read)
        {
            bail!("{message}");
        }
    }
    for (stage, target) in plan.targets() {
        let counts = &tally.ledger.stages[stage];
        if counts.out < target.min_rows {
            let (name, good, least) = (&counts.name, count(counts.out, "good row"), target.min_rows);
            bail!("{name} got {good}, and --min-rows asks for {least} (it is 1 by default under --truncate)");
        }
    }
    Ok(())
}

/// Whether a commit now would empty a table before it is known to get the rows that it must.
pub(crate) fn would_leave_empty(plan: &Plan, tally: &Tally) -> bool {
    plan.targets().any(|(stage, target)| {
        matches!(&target.destination, Destination::Table(table) if table.truncate.is_some())
            && tally.ledger.stages[stage].out < target.min_rows
    })
}

fn excess(percent: f64, rejected: u64, rows: u64) -> Option<String> {
    // In millionths of a percent, so that exactly 0.7% is not more than 0.7%.
    let is_more = u128::from(rejected) * 100_000_000 > (percent * 1e6).round() as u128 * u128::from(rows);
    is_more.then(|| {
        format!(
            "--abort-percent {percent} was passed, with {} in the first {}",
            count(rejected, "reject"),
            grouped(rows) + " rows"
        )
    })
}
