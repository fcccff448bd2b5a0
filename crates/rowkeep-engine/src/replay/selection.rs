//! Chooses the rows of a replay, refuses those that it can't load rightly, and says what is unusual about the rest.

use std::collections::{BTreeMap, HashMap, HashSet};

use rowkeep_core::{Result, bail};
use rowkeep_store::{Case, Casebook, Member, RejectFilter, RejectKey, RejectState, Run, Store, Treatment};

use super::Replayed;
use super::entry::Context;
use super::intake::Listed;
use super::notes::Notes;

/// The ids of the rejects that were asked for, in order.
pub(super) fn candidates(
    store: &Store,
    run: &Run,
    listed: Option<BTreeMap<u64, Listed>>,
) -> Result<Vec<(u64, Listed)>> {
    if let Some(listed) = listed {
        return Ok(listed.into_iter().collect());
    }
    let mut open = Vec::new();
    store.each_reject(run.number, &RejectFilter { only_open: true, ..RejectFilter::default() }, |stored| {
        open.push((stored.id, Listed::Unchanged));
        Ok(())
    })?;
    Ok(open)
}

/// The members of the replay's rows in the order of those, and its warnings.
pub(super) fn choose(
    context: &Context,
    store: &Store,
    run: &Run,
    candidates: &[(u64, Listed)],
    replayed: &Replayed,
) -> Result<(Vec<Member>, Vec<String>)> {
    let book = Casebook::new(store);
    let mut notes = Notes::default();
    let mut members: Vec<Member> = Vec::with_capacity(candidates.len());
    let mut rows = 0;
    // Both stay empty where no row can have several rejects.
    let mut row_of_family: HashMap<RejectKey, u64> = HashMap::new();
    let mut chosen: HashSet<RejectKey> = HashSet::new();
    for &(id, listed) in candidates {
        let key = RejectKey { run: run.number, id };
        let case = book.case(run.number, book.stored(key)?, replayed.as_of())?;
        let may_share = case.stored.copy_of.is_some() && !context.plan.is_plain_load() || case.may_have_family();
        if may_share && !chosen.insert(case.original) {
            continue;
        }
        let treatment = match listed {
            _ if !case.is_open() => Treatment::Skip,
            Listed::InConflict => Treatment::Refuse,
            Listed::Changed | Listed::Unchanged => Treatment::Load,
        };
        let row = if may_share { *row_of_family.entry(case.leader).or_insert(rows + 1) } else { rows + 1 };
        rows = rows.max(row);
        members.push(Member { row, reject: case.original, treatment });
        match treatment {
            Treatment::Skip => note_skipped(&mut notes, &case, key, listed),
            Treatment::Refuse | Treatment::Overtaken => {}
            Treatment::Load => check(context, &book, case, key, replayed, &mut notes)?,
        }
    }
    members.sort_by_key(|member| member.row);
    Ok((members, notes.into_warnings()))
}

fn check(
    context: &Context,
    book: &Casebook,
    case: Case,
    key: RejectKey,
    replayed: &Replayed,
    notes: &mut Notes,
) -> Result<()> {
    let first = book.first_of(case, replayed.as_of())?;
    let first = book.traced_relative(&first, replayed.as_of())?.unwrap_or(first);
    let stage = context.stage_of(book, &first)?;
    if let Some(why) = &context.plan.stage_lineage(stage).obstacle {
        bail!(
            "reject {} can't be replayed, since {why}; run the mapping again on corrected input, and dismiss the \
             rejects of {} or leave them out of the fix file",
            key.id,
            context.plan.stages[stage].name
        );
    }
    // A row that can't enter is a reject of the replay.
    let Ok(entering) = context.entering(&first, stage, replayed)? else { return Ok(()) };
    for (column, user) in entering.stale {
        if !replayed.keeps_stale {
            bail!(
                "reject {} can't be replayed with its corrected {column}, since {user} has used the old value and \
                 can't be run again for one row.\nThe correction is stored. Change it back, or dismiss the reject and \
                 run the mapping again on corrected input; --keep-stale loads it all the same.",
                key.id
            );
        }
        notes.add(format!("{column} was corrected in "), key, format!(", but what {user} made of the old value stays"));
    }
    for (column, stage) in entering.overridden {
        notes.add(format!("{column} was set by hand in "), key, format!(", in place of what {stage} works out"));
    }
    Ok(())
}

fn note_skipped(notes: &mut Notes, case: &Case, key: RejectKey, listed: Listed) {
    let why = match (case.stored.state, case.now().resolved_in) {
        (RejectState::Dismissed, _) => "dismissed".into(),
        (_, Some(run)) => format!("resolved by run {run}"),
        _ => "resolved".into(),
    };
    let unloaded = if listed == Listed::Unchanged { "" } else { "; the file's new values for them were not loaded" };
    notes.add("skipped ", key, format!(", already {why}{unloaded}"));
}
