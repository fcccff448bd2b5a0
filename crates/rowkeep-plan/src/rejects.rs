//! A stage's limits on rejects, and its reject link.

use rowkeep_core::Cause;
use rowkeep_job::{Errors, LinkColumn, Otherwise, Place, RejectLink};

use crate::schema::{Checked, mistake};
use crate::{Limit, Link};

pub(crate) fn resolved_link(link: &RejectLink) -> Link {
    let among = |names: &[rowkeep_job::CauseName], cause: &Cause| {
        names.iter().any(|name| Cause::group(&name.0).is_ok_and(|group| group.contains(cause)))
    };
    let is_left_out = |cause: &&Cause| among(&link.except, cause) || !link.only.is_empty() && !among(&link.only, cause);
    Link {
        left_out: Cause::ALL.iter().filter(is_left_out).copied().collect(),
        otherwise_stop: link.otherwise == Otherwise::Stop,
        added: [LinkColumn::ErrorCode, LinkColumn::ErrorText]
            .into_iter()
            .filter(|column| link.add.contains(column))
            .collect(),
    }
}

pub(crate) fn limits(errors: &Errors, place: &Place) -> Checked<Vec<Limit>> {
    // As in PowerCenter, a limit of 0 is no limit.
    let mut limits: Vec<Limit> = errors.abort_after.filter(|count| *count > 0).map(Limit::Count).into_iter().collect();
    match (errors.abort_percent, errors.abort_percent_from) {
        (Some(percent @ 0.0..=100.0), from) => limits.push(Limit::Share { percent, from: from.unwrap_or(1000) }),
        (Some(percent), _) => {
            return mistake(
                &place.at("abort_percent"),
                format_args!("--abort-percent takes a number from 0 to 100, not {percent}"),
            );
        }
        (None, Some(_)) => {
            return mistake(&place.at("abort_percent_from"), "--abort-percent-from needs --abort-percent");
        }
        (None, None) => {}
    }
    Ok(limits)
}
