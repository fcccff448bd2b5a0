//! The warnings that come of an attempt's counts. Each takes the place of what an earlier attempt said.

use rowkeep_core::fit::{BROKEN_RULE, LOOKS_LIKE_HEX, ROUNDED_TO_FLOAT};
use rowkeep_core::names::count;
use rowkeep_core::{Cause, Redaction};
use rowkeep_plan::Plan;

use super::Attempt;
use crate::tally::LenientCount;

impl Attempt<'_, '_> {
    pub(super) fn update_warnings(&mut self) {
        let mut warnings = self.of_diverted_rows();
        warnings.extend(self.tally.lenient.iter().map(|lenient| of_lenient_calls(self.plan, lenient)));
        for (stage, _) in self.plan.targets().filter(|(_, target)| target.partial_rows.is_some()) {
            let counts = &self.tally.ledger.stages[stage];
            let rest = "has NULL for a missing key, so loading it would blank that column; replay the rejects instead";
            warnings.push((format!("the reject file of {} ", counts.name), (counts.rejected > 0).then(|| rest.into())));
        }
        for (sink, rows) in &self.stale {
            let start = format!("{} keeps ", self.plan.stages[*sink].name);
            warnings.push((start, Some(format!("{} with the values from before the replay", count(*rows, "row")))));
        }
        warnings.push(self.of_duplicates_between_parts());
        for (start, rest) in warnings {
            self.session.run.details.warnings.retain(|warning| !warning.starts_with(&start));
            self.session.run.details.warnings.extend(rest.map(|rest| start + &rest));
        }
    }

    /// Under `--split`, the row that came first in time has won, which may be the later one in the input.
    fn of_duplicates_between_parts(&self) -> (String, Option<String>) {
        let has_siblings = self.session.recipe.request.mapping().parallel.split.is_some_and(|split| split.parts > 1);
        let duplicates = self.tally.ledger.causes.get(&Cause::DuplicateKey).filter(|_| has_siblings);
        let rest =
            |rows: &u64| format!("{} with a duplicate key; under --jobs the first one wins", count(*rows, "row"));
        ("a later row of another part may have taken the place of ".into(), duplicates.map(rest))
    }

    /// The start of each warning, and its rest if it applies.
    fn of_diverted_rows(&self) -> Vec<(String, Option<String>)> {
        // Only a trigger filters at these.
        let targets =
            self.plan.targets().filter(|(_, it)| !it.ignore_no_match && self.session.recipe.replayed.is_none());
        let warning = |(stage, _): (usize, _)| {
            let counts = &self.tally.ledger.stages[stage];
            let rest = (counts.filtered > 0).then(|| format!("{}, counted as filtered", count(counts.filtered, "row")));
            (format!("a trigger on {} dropped or rerouted ", counts.name), rest)
        };
        targets.map(warning).collect()
    }
}

/// The start of the warning, and its rest.
pub(crate) fn of_lenient_calls(plan: &Plan, lenient: &LenientCount) -> (String, Option<String>) {
    let LenientCount { stage, function, calls, place, text, result, .. } = lenient;
    // The text may come of any column.
    let is_hidden = !plan.redaction.0.is_empty();
    let column = result;
    let [text, result] = [text, result].map(|value| if is_hidden { Redaction::MASK } else { value });
    let values = count(*calls, "value");
    let stage = &plan.stages[*stage].name;
    let (start, rest) = match function.as_str() {
        BROKEN_RULE => (
            format!("the rule {column} of {stage} was broken by "),
            format!("{}, first at {place}{}{text}", count(*calls, "row"), if text.is_empty() { "" } else { ": " }),
        ),
        LOOKS_LIKE_HEX => (
            format!("{stage} took the characters as the bytes of "),
            format!("{values} that may be hex: at {place}, '{text}' in {column}; write \\x for 0x to load it as hex"),
        ),
        ROUNDED_TO_FLOAT => (
            format!("{stage} has only the nearest float to "),
            format!("{values} without decimals: at {place}, {text} in {column}; bigint or numeric keeps every digit"),
        ),
        _ => (
            format!("{function} in {stage} ignored some of the text of "),
            format!("{values}, as PowerCenter does: at {place}, '{text}' gave {result}"),
        ),
    };
    (start, Some(rest))
}
